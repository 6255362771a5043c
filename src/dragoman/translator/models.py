"""The kinds of model: how each is estimated from aligned text, and its weights before tuning."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dragoman.align.aligner import Aligner
from dragoman.align.alignments import Alignments
from dragoman.core.errors import DragomanError
from dragoman.core.progress import stage
from dragoman.core.threads import parallel_map
from dragoman.core.types import Flags, Ids
from dragoman.core.weights import Weights
from dragoman.decode.decoder import Decoder, Search
from dragoman.decode.features import REORDERING, feature_names
from dragoman.decode.language_models import Reader
from dragoman.lm.model import LanguageModel
from dragoman.rules.build import Extraction, build_table
from dragoman.rules.gapped.build import build_grammar
from dragoman.rules.symbols import Symbols
from dragoman.rules.table import RuleTable
from dragoman.rules.words import linked_word_table
from dragoman.text.classes import word_classes
from dragoman.text.corpus import Corpus
from dragoman.text.tokenizer import bare
from dragoman.text.vocabulary import Vocabulary

LM, CLASS_LM, BILINGUAL_LM, EXTRA_LM = "lm", "class_lm", "bilingual_lm", "extra_lm"
# The two are as good as each other, and their difference gives an ensemble more to choose from.
_CLASSES = {"phrase": 128, "hiero": 90}
# For each order, the count up to which n-grams are dropped: a quarter of the size at no loss.
_CLASS_PRUNING, _BILINGUAL_PRUNING = (0, 0, 0, 0, 1, 1, 1), (0, 0, 1, 1)

_PHRASE_WEIGHTS = {
    "inverse_phrase": 0.35,
    "inverse_lexical": 0.22,
    "direct_phrase": 0.45,
    "direct_lexical": 0.15,
    "rarity": -2.0,
    "unlinked_source": 0.1,
    "unlinked_target": -0.1,
    "words": -1.2,
    "phrases": 0.9,
    "unknown": 1.0,
    **dict.fromkeys(REORDERING, 0.3),
    "monotone_previous": 0.6,
    "jump_previous": 0.6,
    LM: 0.4,
    CLASS_LM: 0.24,
    BILINGUAL_LM: 0.13,
    "distortion": 0.25,
}
_HIERO_WEIGHTS = _PHRASE_WEIGHTS | {
    "direct_phrase": 0.5,
    "rarity": -2.5,
    "one_gap": 0.0,
    "two_gaps": -0.6,
    "reorders": -0.4,
    "words": -1.5,
    "phrases": 0.0,
    "glue": 0.1,
}
_SPAN_LIMIT = 10
_WORD_WEIGHTS = {
    "channel": 1.0,
    "words": 0.0,
    "phrases": 0.0,
    "unknown": 1.0,
    LM: 0.7,
    "distortion": 0.7,
}


@dataclass(frozen=True)
class Recipe:
    """What goes into a model. The switches exist to measure what each part is worth."""

    model: str = "phrase"
    order: int = 5  # of the word language model
    extraction: Extraction = Extraction()  # noqa: RUF009 - it is immutable
    class_model: bool = True
    bilingual_model: bool = True

    def __post_init__(self) -> None:
        if self.model not in _ESTIMATORS:
            raise DragomanError(f"no model {self.model!r}; choose from {', '.join(_ESTIMATORS)}")


class Material(NamedTuple):
    """Aligned training text, and what is learnt from all of it just once."""

    source: Corpus
    target: Corpus
    alignments: Alignments
    symbols: Symbols
    classes: Ids | None  # (target words,)
    extra_model: LanguageModel | None

    def select(self, pairs: Flags) -> "Material":
        tokens = self.symbols.tokens[np.repeat(pairs, self.target.lengths)]
        return self._replace(
            source=self.source.select(pairs),
            target=self.target.select(pairs),
            alignments=self.alignments.select(pairs),
            symbols=self.symbols._replace(tokens=tokens),
        )


def prepare(
    source: Corpus, target: Corpus, extra: Corpus | None, recipe: Recipe, threads: int | None
) -> Material:
    """`extra` is more target text, for a language model of its own."""
    _, alignments = Aligner.train_and_align(
        source.map_words(bare), target.map_words(bare), threads=threads
    )

    def symbols() -> Symbols:
        if recipe.model != "word" and recipe.bilingual_model:
            return Symbols.bilingual(source, target, alignments)
        return Symbols.plain(target)

    def classes() -> Ids | None:
        wanted = recipe.model != "word" and recipe.class_model
        return word_classes(target, _CLASSES[recipe.model]) if wanted else None

    def extra_model() -> LanguageModel | None:
        return _ngram_model(extra, recipe.order, threads) if extra is not None else None

    with stage("Grouping words"):
        found = parallel_map(lambda find: find(), (symbols, classes, extra_model), threads)
        return Material(source, target, alignments, *found)  # type: ignore[arg-type]


def estimate(
    material: Material, recipe: Recipe, only_for: Corpus | None, threads: int | None
) -> Decoder:
    """An untuned decoder. With `only_for`, it may lack the rules that other sentences need."""
    table, defaults = _ESTIMATORS[recipe.model](material, recipe, only_for, threads)
    with stage("Estimating language models"):
        readers = _readers(material, recipe, threads)
    weights = dict(defaults)
    # Absent models leave their share to the word model, so that output keeps its length.
    weights[LM] += sum(
        weights.get(name, 0) for name in (CLASS_LM, BILINGUAL_LM) if name not in readers
    )
    if EXTRA_LM in readers:
        weights[LM], weights[EXTRA_LM] = 0.7 * weights[LM], 0.3 * weights[LM]
    in_order = Weights({name: weights[name] for name in feature_names(table, readers)})
    search = Search(distortion_limit=_SPAN_LIMIT) if table.has_gaps else Search()
    return Decoder(table, readers, in_order, search)


def _extracted_table(
    material: Material, recipe: Recipe, only_for: Corpus | None, threads: int | None
) -> tuple[RuleTable, Mapping[str, float]]:
    is_hiero = recipe.model == "hiero"
    table = (build_grammar if is_hiero else build_table)(
        *material[:3],
        recipe.extraction,
        symbols=material.symbols,
        only_for=only_for,
        threads=threads,
    )
    return table, _HIERO_WEIGHTS if is_hiero else _PHRASE_WEIGHTS


def _word_table(
    material: Material, _recipe: Recipe, _only_for: Corpus | None, _threads: int | None
) -> tuple[RuleTable, Mapping[str, float]]:
    return linked_word_table(*material[:3]), _WORD_WEIGHTS


_Estimator = Callable[
    [Material, Recipe, Corpus | None, int | None], tuple[RuleTable, Mapping[str, float]]
]
_ESTIMATORS: dict[str, _Estimator] = {
    "phrase": _extracted_table,
    "hiero": _extracted_table,
    "word": _word_table,
}


def _readers(material: Material, recipe: Recipe, threads: int | None) -> dict[str, Reader]:
    target, (symbols, word_of_symbol) = material.target, material.symbols

    def of_words(model: LanguageModel) -> Reader:
        return Reader(model, model.encode(target.vocabulary.words)[word_of_symbol])

    def of_groups(group_of_symbol: Ids, pruning: Sequence[int]) -> Reader:
        names = Vocabulary(list(map(str, range(group_of_symbol.max() + 1))))
        groups = Corpus(group_of_symbol[symbols], target.offsets, names)
        model = _ngram_model(groups, len(pruning), threads, pruning)
        return Reader(model, model.encode(names.words)[group_of_symbol])

    makers: dict[str, Callable[[], Reader]] = {
        LM: lambda: of_words(_ngram_model(target, recipe.order, threads))
    }
    if (classes := material.classes) is not None:
        makers[CLASS_LM] = lambda: of_groups(classes[word_of_symbol], _CLASS_PRUNING)
    if recipe.model != "word" and recipe.bilingual_model:
        themselves = np.arange(len(word_of_symbol), dtype=np.int32)
        makers[BILINGUAL_LM] = lambda: of_groups(themselves, _BILINGUAL_PRUNING)
    if (extra_model := material.extra_model) is not None:
        makers[EXTRA_LM] = lambda: of_words(extra_model)
    return dict(zip(makers, parallel_map(lambda make: make(), makers.values(), threads)))


def _ngram_model(
    corpus: Corpus, order: int, threads: int | None, pruning: Sequence[int] = ()
) -> LanguageModel:
    return LanguageModel.train(
        corpus, order, prune=pruning, markers="unknown", warn=False, threads=threads
    )
