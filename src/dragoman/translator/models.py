"""The kinds of model: how each is estimated from aligned text, and its weights before tuning."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dragoman.core.progress import stage
from dragoman.core.types import Ids
from dragoman.core.weights import Weights
from dragoman.core.workers import Workers
from dragoman.decode.decoder import Decoder, Search
from dragoman.decode.features import REORDERING, feature_names
from dragoman.decode.language_models import Reader
from dragoman.lm.model import LanguageModel, estimate_model
from dragoman.rules.build import build_table
from dragoman.rules.gapped.build import build_grammar
from dragoman.rules.table import RuleTable
from dragoman.rules.words import linked_word_table
from dragoman.text.corpus import Corpus
from dragoman.text.vocabulary import Vocabulary
from dragoman.translator.material import Material
from dragoman.translator.recipe import BILINGUAL_LM, CLASS_LM, EXTRA_LM, LM, Recipe
from dragoman.translator.stages import Stages, mapped
from dragoman.translator.storage import RULES, model_file

# For each order, the count up to which n-grams are dropped: a quarter of the size at no loss.
CLASS_PRUNING, BILINGUAL_PRUNING = (0, 0, 0, 0, 1, 1, 1), (0, 0, 1, 1)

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
    "inverse_phrase": 0.42,
    "direct_phrase": 0.6,
    "direct_lexical": 0.1,
    "rarity": -3.7,
    "unlinked_target": 0.2,
    "one_gap": 0.0,
    "two_gaps": -2.0,
    "reorders": -0.2,
    "words": -1.35,
    "phrases": 0.0,
    CLASS_LM: 0.3,
    BILINGUAL_LM: 0.18,
    "glue": 0.25,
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
_WEIGHTS: dict[str, Mapping[str, float]] = {
    "phrase": _PHRASE_WEIGHTS,
    "hiero": _HIERO_WEIGHTS,
    "word": _WORD_WEIGHTS,
}


def estimate(
    material: Material, recipe: Recipe, only_for: Corpus | None, workers: Workers, stages: Stages
) -> Decoder:
    """An untuned decoder. With `only_for`, it may lack the rules that other sentences need."""
    table = stages.run_into(
        RULES, partial(_table, material, recipe, only_for, workers), RuleTable.load
    )
    with stage("Estimating language models"):
        readers = _readers(material, recipe, workers, stages)
    weights = dict(_WEIGHTS[recipe.model])
    # Absent models leave their share to the word model, so that output keeps its length.
    weights[LM] += sum(
        weights.get(name, 0) for name in (CLASS_LM, BILINGUAL_LM) if name not in readers
    )
    if EXTRA_LM in readers:
        weights[LM], weights[EXTRA_LM] = 0.7 * weights[LM], 0.3 * weights[LM]
    in_order = Weights({name: weights[name] for name in feature_names(table, readers)})
    search = Search(distortion_limit=_SPAN_LIMIT) if table.has_gaps else Search()
    return Decoder(table, readers, in_order, search)


def _table(
    material: Material,
    recipe: Recipe,
    only_for: Corpus | None,
    workers: Workers,
    output: Path | None,
) -> RuleTable:
    if recipe.model == "word":
        return mapped(linked_word_table(*material[:3], workers), output)
    text = *material[:3], recipe.extraction
    options: dict[str, Any] = {"symbols": material.symbols, "only_for": only_for}
    if recipe.model == "hiero":
        return mapped(build_grammar(*text, **options, workers=workers), output)
    return build_table(*text, **options, workers=workers, output=output)


def _readers(
    material: Material, recipe: Recipe, workers: Workers, stages: Stages
) -> dict[str, Reader]:
    target, (symbols, word_of_symbol) = material.target, material.symbols

    def reader(
        name: str, names: Vocabulary, name_of_symbol: Ids, order: int, pruning: Sequence[int] = ()
    ) -> Reader:
        text = Corpus(symbols, target.offsets, names)
        model = stages.run_into(
            model_file(name),
            lambda path: mapped(
                estimate_model(text, order, workers, prune=pruning, groups=name_of_symbol), path
            ),
            LanguageModel.load,
        )
        return Reader(model, model.encode(names.words)[name_of_symbol])

    def of_groups(name: str, group_of_symbol: Ids, pruning: Sequence[int]) -> Reader:
        names = Vocabulary(list(map(str, range(group_of_symbol.max() + 1))))
        return reader(name, names, group_of_symbol, len(pruning), pruning)

    readers = {LM: reader(LM, target.vocabulary, word_of_symbol, recipe.order)}
    if (classes := material.classes) is not None:
        readers[CLASS_LM] = of_groups(CLASS_LM, classes[word_of_symbol], CLASS_PRUNING)
    if recipe.has_bilingual_model:
        themselves = np.arange(len(word_of_symbol), dtype=np.int32)
        readers[BILINGUAL_LM] = of_groups(BILINGUAL_LM, themselves, BILINGUAL_PRUNING)
    if (extra := material.extra_model) is not None:
        readers[EXTRA_LM] = Reader(extra, extra.encode(target.vocabulary.words)[word_of_symbol])
    return readers
