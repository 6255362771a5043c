"""Training, from raw parallel text to a tuned translator."""

import logging
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from dragoman.bitext.mistakes import warn_of_mistakes
from dragoman.consensus.decision import Decision
from dragoman.core.errors import DragomanError
from dragoman.core.input import read_lines
from dragoman.core.progress import stage
from dragoman.core.threads import thread_count
from dragoman.core.types import StrPath
from dragoman.decode.decoder import Decoder
from dragoman.decode.options import Source
from dragoman.formats.parallel import Pairs, ParallelText, parallel_text
from dragoman.neural.recipe import NeuralRecipe
from dragoman.text.corpus import Corpus
from dragoman.translator.cleaning import training_pairs
from dragoman.translator.learning.lessons import FILE_NAME, Notebook
from dragoman.translator.models import Material, Recipe, estimate, prepare
from dragoman.translator.neural.training import train_neural
from dragoman.translator.storage import check_destination
from dragoman.translator.texts import Texts
from dragoman.translator.translator import Translator
from dragoman.translator.tuning import (
    FEWEST_DEV_PAIRS,
    Objective,
    Tuned,
    dev_set,
    hold_out,
    tuned,
)

log = logging.getLogger(__name__)


def train(
    corpus: Pairs,
    source: str,
    target: str,
    *,
    output: StrPath | None = None,
    dev: Pairs | None = None,
    model: str | Recipe | NeuralRecipe = "phrase",
    max_minutes: float | None = None,
    monolingual: StrPath | Iterable[PathLike[str]] | Iterable[str] | None = None,
    tune: bool | Objective = True,
    tokenized: bool = False,
    encoding: str = "utf-8",
    skip_bad_lines: bool = False,
    threads: int | None = None,
) -> Translator:
    """Train a translator from language `source` to language `target`.

    Args:
        corpus: A file or folder, a list of them, or an iterable of (source, target) strings.
        output: A folder to save the model in.
        dev: Text to tune on, in the same forms. By default a slice of `corpus` is used.
        model: "phrase", "hiero", "word" or "neural"; or a `Recipe` or `NeuralRecipe`.
        max_minutes: The longest that a neural model may train.
        monolingual: More target text, as a path, `Path`s or sentences, for a language model.
        tune: False keeps the default weights. An `Objective` chooses the method and metric.
        tokenized: Split on ASCII whitespace only and leave case alone, now and when translating.
        skip_bad_lines: Skip and report lines without exactly one separator, rather than stop.

    >>> pairs = [("la maison", "the house"), ("la porte", "the door"), ("une porte", "a door")]
    >>> train(pairs, "fr", "en").translate("Une maison")
    'A house'
    """
    if model == "neural" or isinstance(model, NeuralRecipe):
        if monolingual is not None or tune not in (True, Objective()):
            raise DragomanError(
                "a neural model takes no --monolingual, --no-tune, --method or --metric; drop them"
            )
        return train_neural(
            corpus,
            Texts(source, target, tokenized),
            NeuralRecipe() if isinstance(model, str) else model,
            output=output,
            dev=dev,
            max_minutes=max_minutes,
            encoding=encoding,
            skip_bad_lines=skip_bad_lines,
            threads=thread_count(threads),
        )
    recipe = Recipe(model) if isinstance(model, str) else model
    if max_minutes is not None:
        raise DragomanError("only a neural model takes a time limit; add --model neural")
    objective = Objective() if tune is True else tune or None
    threads = thread_count(threads)
    if output is not None:
        check_destination(output)
        Notebook.open(Path(output, FILE_NAME), (source, target))  # refuses other languages' lessons
    with stage("Reading"):
        text = parallel_text(corpus, (source, target), encoding, skip_bad_lines)
        dev_text = None if dev is None else parallel_text(dev, (source, target), encoding)
        texts = Texts(source, target, tokenized).with_typography_of(text.targets)
        extra = None if monolingual is None else _extra_text(monolingual, texts, encoding, threads)
    warn_of_mistakes(text, (source, target))
    pairs = training_pairs(text, texts, threads)
    del text
    material = prepare(*pairs, extra, recipe, threads)
    settings = None
    if objective and dev_text is None:
        settings = _tune_on_slice(material, recipe, objective, threads)
    decoder = estimate(material, recipe, None, threads)
    translator = Translator(texts, decoder)
    del material
    if objective and dev_text is not None:
        settings = _tune_on_dev(texts, decoder, dev_text, objective, threads)
    if settings:
        translator = translator.with_tuned(settings)
    if output is not None:
        with stage("Saving"):
            translator.save(output)
    return translator


def _extra_text(
    text: StrPath | Iterable[PathLike[str]] | Iterable[str],
    texts: Texts,
    encoding: str,
    threads: int,
) -> Corpus:
    items = [Path(text)] if isinstance(text, str | PathLike) else text
    lines = (
        line
        for item in items
        for line in ([item] if isinstance(item, str) else read_lines(item, encoding))
        if line.strip()
    )
    corpus = texts.target_corpus(lines, threads)
    if not len(corpus):
        raise DragomanError("the monolingual text is empty; check its files")
    return corpus


def _tune_on_slice(
    material: Material, recipe: Recipe, objective: Objective, threads: int
) -> Tuned | None:
    """Tune a model that has not seen the slice. The final model is estimated from everything."""
    held = hold_out(material.source)
    if not held.any():
        log.warning("Too little text to hold some out for tuning; keeping the default weights")
        return None
    dev = material.select(held)
    with stage(f"Holding out {len(dev.source):,} pairs to tune on"):
        decoder = estimate(material.select(~held), recipe, dev.source, threads)
    references = [[words] for words in dev.target]
    sources = list(map(Source, dev.source))
    return tuned(decoder, Decision(), sources, references, objective, threads)


def _tune_on_dev(
    texts: Texts, decoder: Decoder, text: ParallelText, objective: Objective, threads: int
) -> Tuned | None:
    sources, references = dev_set(text, texts, decoder)
    if len(sources) < FEWEST_DEV_PAIRS:
        log.warning(
            "Too little dev text to tune on (%d pairs, of the %d needed); "
            "keeping the default weights",
            len(sources),
            FEWEST_DEV_PAIRS,
        )
        return None
    return tuned(decoder, Decision(), sources, references, objective, threads)
