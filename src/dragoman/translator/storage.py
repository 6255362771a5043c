"""A model on disk: a folder with a readable manifest, and mapped arrays under `arrays/`."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from dragoman.consensus.decision import Decision
from dragoman.core.errors import DragomanError
from dragoman.core.folders import atomic_folder, check_writable, finish_replacing, is_vacant
from dragoman.core.output import atomic_file
from dragoman.core.paths import StrPath
from dragoman.core.ragged import are_within
from dragoman.core.storage import Format, damaged, load_arrays, save_arrays
from dragoman.core.weights import Weights
from dragoman.decode.decoder import Decoder, Search
from dragoman.decode.features import feature_names
from dragoman.decode.language_models import Reader
from dragoman.lm.model import LanguageModel
from dragoman.neural.recipe import require_extra
from dragoman.rules.table import RuleTable
from dragoman.translator.engines import Engine
from dragoman.translator.ensemble.ensemble import Ensemble
from dragoman.translator.ensemble.members import Member
from dragoman.translator.neural.decoder import NeuralDecoder
from dragoman.translator.neural.rescorer import Rescorer
from dragoman.translator.texts import Texts

FORMAT = Format("translator", 1)
_READERS_FORMAT = Format("symbol map", 1)
MANIFEST = "manifest.json"
_ARRAYS, RULES, _READERS, _NEURAL = "arrays", "rules", "symbols", "neural"


def check_destination(path: StrPath) -> None:
    """Refuse to save over anything but a model or an empty folder."""
    if not is_vacant(path):
        try:
            _read_manifest(Path(path))
        except DragomanError:
            message = "this exists and is not a model; choose another name"
            raise DragomanError(message, path) from None
    check_writable(path)


def model_file(name: str) -> str:
    """What a decoder's language model is called on disk."""
    return f"{name}.lm"


def save_model(
    path: StrPath, texts: Texts, engine: Engine, decision: Decision, ready: Path | None = None
) -> None:
    """A decoder's table and language models may be `ready` in a folder, under their names."""
    check_destination(path)
    with atomic_folder(path) as folder:
        if isinstance(engine, Ensemble):
            for number, member in enumerate(engine.members):
                _save_arrays(folder / _arrays_of(number), member.decoder)
        elif isinstance(engine, Rescorer):
            _save_arrays(folder / _ARRAYS, engine.decoder)
            engine.neural.model.save(folder / _ARRAYS / _NEURAL)
        elif isinstance(engine, NeuralDecoder):
            engine.model.save(folder / _ARRAYS)
        else:
            _save_arrays(folder / _ARRAYS, engine, ready)
        save_manifest(folder, texts, engine, decision)
        written = {entry.name for entry in folder.iterdir()}
    for entry in Path(path).iterdir():  # an earlier model may have had other members
        if re.fullmatch(rf"{_ARRAYS}\d*", entry.name) and entry.name not in written:
            shutil.rmtree(entry, ignore_errors=True)


def save_manifest(path: StrPath, texts: Texts, engine: Engine, decision: Decision) -> None:
    """Write the settings and weights of a model whose arrays are already there."""
    manifest = {
        "kind": FORMAT.kind,
        "version": FORMAT.version,
        "text": asdict(texts),
        **_entries(engine),
        "decision": asdict(decision),
    }
    with atomic_file(Path(path, MANIFEST)) as file:
        file.write(json.dumps(manifest, indent=2, ensure_ascii=False).encode() + b"\n")


def load_model(path: StrPath) -> tuple[Texts, Engine, Decision]:
    folder = Path(path)
    manifest = _read_manifest(folder)
    with _blaming(folder / MANIFEST):
        texts, decision = Texts(**manifest["text"]), Decision(**manifest["decision"])
        if list(map(type, asdict(texts).values())) != [str, str, bool, str]:
            raise ValueError
        return texts, _load_engine(manifest, folder, texts), decision


def _load_engine(manifest: dict[str, Any], folder: Path, texts: Texts) -> Engine:
    if "members" in manifest:
        members = tuple(
            Member(
                _load_decoder(each, folder / _arrays_of(n)),
                each["scale"],
                Weights(each["agreement"]),
            )
            for n, each in enumerate(manifest["members"])
        )
        weights = Weights(manifest["weights"])
        return Ensemble(members, weights, manifest["order"], manifest["rounds"])
    if "rescored" in manifest:
        decoder = _load_decoder(manifest["rescored"], folder / _ARRAYS)
        neural = _load_neural(manifest["neural"], folder / _ARRAYS / _NEURAL, texts)
        return Rescorer(decoder, neural, Weights(manifest["weights"]), manifest["candidates"])
    if "network" in manifest:
        return _load_neural(manifest, folder / _ARRAYS, texts)
    return _load_decoder(manifest, folder / _ARRAYS)


def _arrays_of(member: int) -> str:
    return f"{_ARRAYS}{member + 1}"


def _save_arrays(arrays: Path, decoder: Decoder, ready: Path | None = None) -> None:
    arrays.mkdir()
    savers = {model_file(name): reader.model.save for name, reader in decoder.readers.items()}
    for name, save in {RULES: decoder.table.save, **savers}.items():
        if ready is not None:
            with suppress(OSError):  # not every file system has hard links
                (arrays / name).hardlink_to(ready / name)
        if not (arrays / name).exists():
            save(arrays / name)
    maps = {name: reader.word_of_symbol for name, reader in decoder.readers.items()}
    save_arrays(arrays / _READERS, _READERS_FORMAT, {}, maps)


def _entries(engine: Engine) -> dict[str, Any]:
    if isinstance(engine, Ensemble):
        entries = _ensemble_entries(engine)
    elif isinstance(engine, Rescorer):
        entries = {"rescored": _entries(engine.decoder), "neural": _entries(engine.neural)}
        entries["candidates"] = engine.candidates
    elif isinstance(engine, NeuralDecoder):
        entries = {"network": engine.model.entries(), "beam": engine.beam}
    else:
        entries = {"language_models": list(engine.readers), "search": asdict(engine.search)}
    return {**entries, "weights": dict(engine.weights)}


def _ensemble_entries(ensemble: Ensemble) -> dict[str, Any]:
    return {
        "order": ensemble.order,
        "rounds": ensemble.rounds,
        "members": [
            {**_entries(member.decoder), "scale": member.scale, "agreement": dict(member.weights)}
            for member in ensemble.members
        ],
    }


def _load_neural(entries: dict[str, Any], arrays: Path, texts: Texts) -> NeuralDecoder:
    require_extra()
    from dragoman.neural.model import NeuralModel

    model = NeuralModel.load(arrays, entries["network"])
    return NeuralDecoder(model, texts.source_language, Weights(entries["weights"]), entries["beam"])


def _load_decoder(entries: dict[str, Any], arrays: Path) -> Decoder:
    search, weights = Search(**entries["search"]), Weights(entries["weights"])
    if not all(re.fullmatch(r"\w+", name) for name in entries["language_models"]):
        raise ValueError
    table, maps = RuleTable.load(arrays / RULES), load_arrays(arrays / _READERS, _READERS_FORMAT)
    readers = {}
    for name in entries["language_models"]:
        model, words = LanguageModel.load(arrays / model_file(name)), maps.array(name, np.int32)
        maps.require(len(words) == len(table.word_of_symbol), name)
        maps.require(are_within(words, len(model.vocabulary)), name)
        readers[name] = Reader(model, words)
    features = feature_names(table, readers)
    if unmatched := sorted(set(features) ^ set(weights)):
        raise DragomanError(
            f"{unmatched[0]!r} is a weight or a feature, but not both; mend the weights"
        )
    weights = Weights({name: weights[name] for name in features})
    return Decoder(table, readers, weights, search)


@contextmanager
def _blaming(manifest: Path) -> Iterator[None]:
    """Name the manifest in any error that names no other file."""
    try:
        yield
    except DragomanError as error:
        raise DragomanError(error.message, error.path or manifest, error.line) from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise damaged(manifest, "an entry is missing or mistyped") from None


def _read_manifest(folder: Path) -> dict[str, Any]:
    finish_replacing(folder)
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
