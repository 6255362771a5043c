"""Aligned training text, and what is learnt from all of it just once."""

import operator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dragoman.align.aligner import link_words
from dragoman.align.alignments import Alignments
from dragoman.core.progress import stage
from dragoman.core.ragged import are_offsets, are_within, offsets_from, shards
from dragoman.core.scratch import IN_MEMORY, Scratch
from dragoman.core.storage import load_arrays, save_arrays
from dragoman.core.threads import parallel_map
from dragoman.core.types import Array, Ids
from dragoman.core.workers import Workers
from dragoman.lm.model import LanguageModel, estimate_model
from dragoman.rules.symbols import Symbols
from dragoman.text.classes import word_classes
from dragoman.text.corpus import TOKENS_PER_PART, Corpus
from dragoman.text.endings import LAST_LETTERS, inflected_classes
from dragoman.text.tokenizer import bare
from dragoman.translator.recipe import EXTRA_LM, Recipe
from dragoman.translator.stages import STAGE_FORMAT, Stages, mapped
from dragoman.translator.storage import model_file

LINKS = "links"  # the stage


class Material(NamedTuple):
    source: Corpus
    target: Corpus
    alignments: Alignments
    symbols: Symbols
    classes: Ids | None  # (target words,)
    extra_model: LanguageModel | None

    def select(self, pairs: Array, scratch: Scratch = IN_MEMORY) -> "Material":
        """The pairs at these indexes."""
        spelt = Corpus(self.symbols.tokens, self.target.offsets, self.target.vocabulary)
        source, links = self.source.select(pairs, scratch), self.alignments
        parts = (pairs[first:stop] for first, stop in shards(source.offsets, TOKENS_PER_PART))
        return self._replace(
            source=source,
            target=self.target.select(pairs, scratch),
            alignments=Alignments(
                scratch.concatenate(links.select(part).links for part in parts),
                offsets_from(links.offsets[pairs + 1] - links.offsets[pairs]),
            ),
            symbols=self.symbols._replace(tokens=spelt.select(pairs, scratch).tokens),
        )


def prepare(
    source: Corpus,
    target: Corpus,
    extra: Corpus | None,
    recipe: Recipe,
    workers: Workers,
    stages: Stages,
) -> Material:
    """`extra` is more target text, for a language model of its own."""
    alignments = stages.run(
        LINKS,
        lambda: link_words(source, target, workers, bare),
        _save_links,
        lambda path: _load_links(path, source, target),
    )

    def symbols() -> Symbols:
        if not recipe.has_bilingual_model:
            return Symbols.plain(target)
        return stages.run(
            "bilingual-tokens",
            lambda: Symbols.bilingual(source, target, alignments, workers),
            lambda symbols, path: save_arrays(path, STAGE_FORMAT, {}, symbols._asdict()),
            lambda path: _load_symbols(path, target),
        )

    def classes() -> Ids | None:
        if not recipe.clusters:
            return None
        group = inflected_classes if recipe.has_inflected_classes else word_classes
        return stages.run(
            "word-classes",
            lambda: group(target, recipe.clusters, workers),
            lambda classes, path: save_arrays(path, STAGE_FORMAT, {}, {"classes": classes}),
            lambda path: _load_classes(path, target, recipe.clusters * LAST_LETTERS),
        )

    with stage("Grouping words"):
        groups: list[Any] = [*parallel_map(operator.call, (symbols, classes), workers.threads)]
    extra_model = None
    if extra is not None:
        with stage("Estimating the monolingual model"):
            extra_model = stages.run_into(
                model_file(EXTRA_LM),
                lambda path: mapped(estimate_model(extra, recipe.order, workers), path),
                LanguageModel.load,
            )
    return Material(source, target, alignments, groups[0], groups[1], extra_model)


def _save_links(alignments: Alignments, path: Path) -> None:
    save_arrays(path, STAGE_FORMAT, {}, {"links": alignments.links, "offsets": alignments.offsets})


def _load_links(path: Path, source: Corpus, target: Corpus) -> Alignments:
    stored = load_arrays(path, STAGE_FORMAT)
    links, offsets = stored.array("links", np.int32, 2), stored.array("offsets", np.int64)
    is_sound = len(offsets) == len(source) + 1 and are_offsets(offsets, len(links))
    stored.require(is_sound and links.shape[1] == 2 and links.min(initial=0) >= 0, "links")
    alignments = Alignments(links, offsets)
    for first, stop in shards(offsets, TOKENS_PER_PART):
        lengths = source.part(first, stop).lengths, target.part(first, stop).lengths
        alignments.select(np.arange(first, stop)).require_within(*lengths)
    return alignments


def _load_symbols(path: Path, target: Corpus) -> Symbols:
    stored = load_arrays(path, STAGE_FORMAT)
    tokens, words = (stored.array(name, np.int32) for name in Symbols._fields)
    stored.require(len(tokens) == len(target.tokens) and are_within(tokens, len(words)), "tokens")
    stored.require(are_within(words, len(target.vocabulary)), "words")
    return Symbols(tokens, words)


def _load_classes(path: Path, target: Corpus, count: int) -> Ids:
    stored = load_arrays(path, STAGE_FORMAT)
    classes = stored.array("classes", np.int32)
    stored.require(len(classes) == len(target.vocabulary) and are_within(classes, count), "classes")
    return classes
