"""A model on disk: a folder with a readable manifest, and mapped arrays under `arrays/`."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from dragoman.consensus.decision import Decision
from dragoman.core.errors import DragomanError
from dragoman.core.output import atomic_file, atomic_folder
from dragoman.core.ragged import are_within
from dragoman.core.storage import Format, damaged, load_arrays, save_arrays
from dragoman.core.types import StrPath
from dragoman.core.weights import Weights
from dragoman.decode.decoder import Decoder, Search
from dragoman.decode.features import feature_names
from dragoman.decode.language_models import Reader
from dragoman.lm.model import LanguageModel
from dragoman.rules.table import RuleTable
from dragoman.translator.texts import Texts

FORMAT = Format("translator", 1)
_READERS_FORMAT = Format("symbol map", 1)
MANIFEST = "manifest.json"
_ARRAYS, _RULES, _READERS = "arrays", "rules", "symbols"


def check_destination(path: StrPath) -> None:
    """Refuse to save over anything but a model or an empty folder."""
    folder = Path(path)
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        _read_manifest(folder)
    except DragomanError:
        raise DragomanError("this exists and is not a model; choose another name", path) from None


def save_model(path: StrPath, texts: Texts, decoder: Decoder, decision: Decision) -> None:
    check_destination(path)
    with atomic_folder(path) as folder:
        arrays = folder / _ARRAYS
        arrays.mkdir()
        decoder.table.save(arrays / _RULES)
        for name, reader in decoder.readers.items():
            reader.model.save(arrays / f"{name}.lm")
        maps = {name: reader.word_of_symbol for name, reader in decoder.readers.items()}
        save_arrays(arrays / _READERS, _READERS_FORMAT, {}, maps)
        save_manifest(folder, texts, decoder, decision)


def save_manifest(path: StrPath, texts: Texts, decoder: Decoder, decision: Decision) -> None:
    """Write the settings and weights of a model whose arrays are already there."""
    manifest = {
        "kind": FORMAT.kind,
        "version": FORMAT.version,
        "text": asdict(texts),
        "language_models": list(decoder.readers),
        "search": asdict(decoder.search),
        "weights": dict(decoder.weights),
        "decision": asdict(decision),
    }
    with atomic_file(Path(path, MANIFEST)) as file:
        file.write(json.dumps(manifest, indent=2, ensure_ascii=False).encode() + b"\n")


def load_model(path: StrPath) -> tuple[Texts, Decoder, Decision]:
    manifest, arrays = _read_manifest(Path(path)), Path(path, _ARRAYS)
    try:
        texts, search = Texts(**manifest["text"]), Search(**manifest["search"])
        weights = Weights(manifest["weights"])
        names, decision = manifest["language_models"], Decision(**manifest["decision"])
        is_typed = list(map(type, asdict(texts).values())) == [str, str, bool, str]
        if not (is_typed and all(re.fullmatch(r"\w+", name) for name in names)):
            raise ValueError
    except DragomanError as error:
        raise DragomanError(error.message, Path(path, MANIFEST)) from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise damaged(Path(path, MANIFEST), "an entry is missing or mistyped") from None
    table, maps = RuleTable.load(arrays / _RULES), load_arrays(arrays / _READERS, _READERS_FORMAT)
    readers = {}
    for name in names:
        model, words = LanguageModel.load(arrays / f"{name}.lm"), maps.array(name, np.int32)
        maps.require(len(words) == len(table.word_of_symbol), name)
        maps.require(are_within(words, len(model.vocabulary)), name)
        readers[name] = Reader(model, words)
    features = feature_names(table, readers)
    if unmatched := sorted(set(features) ^ set(weights)):
        message = f"{unmatched[0]!r} is a weight or a feature, but not both; mend the weights"
        raise DragomanError(message, Path(path, MANIFEST))
    weights = Weights({name: weights[name] for name in features})
    return texts, Decoder(table, readers, weights, search), decision


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        FORMAT.check(manifest, path)
    except OSError as error:
        raise DragomanError(
            f"not a model ({MANIFEST}: {error.strerror}); give a folder that `train` wrote",
            folder,
        ) from None
    except (LookupError, TypeError, ValueError, RecursionError):
        raise damaged(path, "not a model's manifest") from None
    return manifest
