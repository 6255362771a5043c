"""Writing a translator, or its n-best lists, as Moses's files."""

import copy
import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from dragoman.align.alignments import Alignments
from dragoman.core.errors import DragomanError
from dragoman.core.folders import atomic_folder, is_vacant
from dragoman.core.output import write_lines
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.core.strings import not_a_string
from dragoman.core.weights import Weights
from dragoman.core.workers import Workers
from dragoman.decode.decoder import Decoder
from dragoman.decode.features import feature_names
from dragoman.formats.moses_ini import Feature, MosesIni
from dragoman.formats.moses_text import escape, unescape
from dragoman.formats.nbest import Entry, format_entry
from dragoman.formats.parallel import read_sides
from dragoman.formats.parallel_text import ParallelText
from dragoman.lm.query import SPECIAL_WORDS
from dragoman.rules.build import Extraction, build_table
from dragoman.rules.moses_writing import write_tables
from dragoman.rules.table import NO_NODE
from dragoman.text.reading import corpus_from_lines
from dragoman.text.vocabulary import Vocabulary
from dragoman.translator.engines import only_decoder
from dragoman.translator.explanation import Translation
from dragoman.translator.moses_names import (
    REORDERING_KIND,
    REORDERING_NAME,
    TABLE_KIND,
    TABLE_NAME,
    feature_groups,
)
from dragoman.translator.recipe import BILINGUAL_LM, CLASS_LM, LM
from dragoman.translator.sentences import Preparer
from dragoman.translator.translator import Translator
from dragoman.translator.unknown_words import StandIns

_INI, _INPUT = "moses.ini", "input"
_PHRASES, _ORIENTATIONS = "phrase-table.gz", "reordering-table.gz"

log = logging.getLogger(__name__)


def export_moses(
    translator: Translator,
    folder: StrPath,
    *,
    only_for: Iterable[str] | None = None,
    threads: int | None = None,
) -> None:
    """Write `moses.ini`, the tables and ARPA files into a new folder; run Moses from inside it.

    With `only_for`, write only the rules for those raw sentences, and the sentences as `input`.
    """
    not_a_string(only_for, "an iterable of sentences")
    single = only_decoder(translator.decoder, "be exported to Moses")
    single.require_phrases("be exported to Moses")
    _check_new(folder)
    decoder, texts = _with_word_models_only(single), translator.texts
    table, nodes = decoder.table, None
    with atomic_folder(folder) as draft:
        if only_for is not None:
            preparer = Preparer(texts, StandIns(texts, table))
            sentences = [preparer.prepare(line).source.words for line in only_for]
            write_lines(draft / _INPUT, (escape(" ".join(words)) for words in sentences))
            ids = table.source_vocabulary.encode(w for words in sentences for w in (*words, ""))
            nodes = np.setdiff1d(table.match(ids), [NO_NODE])
        with stage("Writing the tables"):
            orientations = draft / _ORIENTATIONS if table.rules.reordering.shape[1] else None
            write_tables(table, draft / _PHRASES, orientations, nodes)
        for name, reader in decoder.readers.items():
            model = copy.copy(reader.model)
            words = model.vocabulary.words[len(SPECIAL_WORDS) :]
            model.vocabulary = Vocabulary([*SPECIAL_WORDS, *map(escape, words)])
            model.save(draft / f"{name}.arpa", threads)
        MosesIni(list(_features(decoder)), decoder.search.distortion_limit).write(draft / _INI)


def extract_moses_tables(
    source: StrPath,
    target: StrPath,
    links: StrPath,
    folder: StrPath,
    phrase_length: int = 7,
    *,
    encoding: str = "utf-8",
    threads: int | None = None,
) -> None:
    """Write Moses's tables, with its plain settings, from files of tokens and of word links."""
    _check_new(folder)
    plain = Extraction(phrase_length, reliability=False, prune=False)
    text = ParallelText(read_sides(source, target, encoding))
    sides = [
        corpus_from_lines(lines, threads).map_words(unescape)
        for lines in (text.sources, text.targets)
    ]
    alignments = Alignments.read(links)
    alignments.require_within(sides[0].lengths, sides[1].lengths, links)
    table = build_table(sides[0], sides[1], alignments, plain, workers=Workers(threads))
    with atomic_folder(folder) as draft, stage("Writing the tables"):
        write_tables(table, draft / _PHRASES, draft / _ORIENTATIONS)


def nbest_lines(
    translator: Translator, lists: Iterable[list[Translation]], first: int = 0
) -> Iterator[str]:
    """As in Moses, the total includes the penalty for unknown words, which is not listed."""
    if isinstance(translator.decoder, Decoder):
        groups = feature_groups(translator.decoder)
        del groups["UnknownWordPenalty0"]
    else:
        groups = {f"{type(translator.decoder).__name__}0": tuple(translator.weights)}
    for sentence, translations in enumerate(lists, first):
        for found in translations:
            features = {
                label: [found.features[n] for n in names] for label, names in groups.items()
            }
            yield format_entry(sentence, Entry(found.text, features, found.score))


def _check_new(folder: StrPath) -> None:
    if not is_vacant(folder):
        raise DragomanError("this exists already; name a new folder", folder)


def _with_word_models_only(decoder: Decoder) -> Decoder:
    dropped = [name for name in (CLASS_LM, BILINGUAL_LM) if name in decoder.readers]
    if not dropped:
        return decoder
    log.warning(
        "Left out %s, which Moses lacks. Their weight went to the word model; retune there.",
        " and ".join(dropped),
    )
    readers = {name: reader for name, reader in decoder.readers.items() if name not in dropped}
    weights = {name: decoder.weights[name] for name in feature_names(decoder.table, readers)}
    weights[LM] += sum(decoder.weights[name] for name in dropped)
    return replace(decoder, readers=readers, weights=Weights(weights))


def _features(decoder: Decoder) -> Iterator[Feature]:
    for label, names in feature_groups(decoder).items():
        kind, settings = label.removesuffix("0"), {}
        table = {"num-features": str(len(names)), "input-factor": "0", "output-factor": "0"}
        if label == TABLE_NAME:
            limit = str(decoder.search.table_limit)
            kind, settings = TABLE_KIND, table | {"path": _PHRASES, "table-limit": limit}
        elif label == REORDERING_NAME:
            model_type = "wbe-msd-bidirectional-fe-allff"
            kind, settings = REORDERING_KIND, table | {"type": model_type, "path": _ORIENTATIONS}
        elif names[0] in decoder.readers:
            order = str(decoder.readers[names[0]].model.order)
            kind, settings = "KENLM", {"factor": "0", "path": f"{names[0]}.arpa", "order": order}
        yield Feature(kind, label, settings, [decoder.weights[name] for name in names])
