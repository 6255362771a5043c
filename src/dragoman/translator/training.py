"""Training, from raw parallel text to a tuned translator."""

import logging
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from dragoman.consensus.decision import Decision
from dragoman.core.errors import DragomanError
from dragoman.core.input import read_lines
from dragoman.core.paths import StrPath
from dragoman.core.progress import stage
from dragoman.core.resources import Memory, Scheduler, open_workers
from dragoman.core.storage import load_arrays, save_arrays
from dragoman.core.threads import thread_count
from dragoman.core.weights import Weights
from dragoman.core.workers import Workers
from dragoman.decode.decoder import Decoder
from dragoman.decode.options import Source
from dragoman.formats.parallel import Pairs, parallel_batches, parallel_text
from dragoman.formats.parallel_text import ParallelText
from dragoman.neural.recipe import NeuralRecipe
from dragoman.text.corpus import Corpus
from dragoman.text.reading import corpus_from_lines
from dragoman.translator.cleaning import training_pairs
from dragoman.translator.held_out import MOST_TUNING_TOKENS, hold_out
from dragoman.translator.learning.lessons import FILE_NAME
from dragoman.translator.material import Material, prepare
from dragoman.translator.models import estimate
from dragoman.translator.needs import require_room
from dragoman.translator.neural.training import train_neural
from dragoman.translator.recipe import Recipe
from dragoman.translator.stages import STAGE_FORMAT, Stages
from dragoman.translator.storage import check_destination, save_model
from dragoman.translator.texts import Texts
from dragoman.translator.translator import Translator, check_lessons
from dragoman.translator.tuning import FEWEST_DEV_PAIRS, Objective, Tuned, dev_set, tuned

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
    memory: Memory = None,
    scheduler: Scheduler = None,
) -> Translator:
    """Train a translator from language `source` to language `target`.

    Args:
        corpus: A file or folder, a list of them, or an iterable of (source, target) strings.
        output: A folder to save the model in. An interrupted run for it is resumed.
        dev: Text to tune on, in the same forms. By default a slice of `corpus` is used.
        model: "phrase", "hiero", "word" or "neural"; or a `Recipe` or `NeuralRecipe`.
        max_minutes: The longest that a neural model may train.
        monolingual: More target text, as a path, `Path`s or sentences, for a language model.
        tune: False keeps the default weights. An `Objective` chooses the method and metric.
        tokenized: Split on ASCII whitespace only and leave case alone, now and when translating.
        skip_bad_lines: Skip and report lines without exactly one separator, rather than stop.
        memory: Bytes, or an amount such as "2G". What does not fit goes to scratch files.
        scheduler: The address of a Dask scheduler, or a Dask client, to run on.

    >>> pairs = [("la maison", "the house"), ("la porte", "the door"), ("une porte", "a door")]
    >>> train(pairs, "fr", "en").translate("Une maison")
    'A house'
    """
    if model == "neural" or isinstance(model, NeuralRecipe):
        if monolingual is not None or tune not in (True, Objective()):
            raise DragomanError(
                "a neural model takes no --monolingual, --no-tune, --method or --metric; drop them"
            )
        if memory is not None or scheduler is not None:
            raise DragomanError("a neural model takes no --memory or --scheduler; drop them")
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
    if objective is None and dev is not None:
        raise DragomanError("dev text is only for tuning; drop --dev or --no-tune")
    texts = Texts(source, target, tokenized)
    if output is not None:
        check_destination(output)
        check_lessons(output, texts, is_neural=False)
    with open_workers(threads, memory, scheduler, output) as workers:
        dev_text = None if dev is None else parallel_text(dev, texts.languages, encoding)
        extra = None if monolingual is None else _extra_text(monolingual, texts, encoding, workers)
        batches = parallel_batches(corpus, texts.languages, encoding, skip_bad_lines)
        texts, *sides = training_pairs(batches, texts, workers)
        settings = repr((texts, recipe, objective, dev_text is None))
        stages = Stages(output, [*sides, *filter(None, [extra])], settings)
        require_room(sides, recipe, objective is not None, workers, stages)
        material, fit = prepare(sides[0], sides[1], extra, recipe, workers, stages), None
        del sides, extra
        if objective and dev_text is None:
            tune_on_slice = partial(_tune_on_slice, material, recipe, objective, workers)
            fit = stages.run("weights", tune_on_slice, _save_tuned, _load_tuned)
            del tune_on_slice
        decoder = estimate(material, recipe, None, workers, stages)
        del material
        if objective and dev_text is not None:
            fit = _tune_on_dev(texts, decoder, dev_text, objective, workers.threads)
        translator = (
            Translator(texts, decoder).with_tuned(fit) if fit else Translator(texts, decoder)
        )
        if output is not None:
            with stage("Saving"):
                save_model(output, texts, translator.decoder, translator.decision, stages.folder)
                translator.notebook.save(Path(output, FILE_NAME), texts.languages)
                stages.remove()
    return translator


def _extra_text(
    text: StrPath | Iterable[PathLike[str]] | Iterable[str],
    texts: Texts,
    encoding: str,
    workers: Workers,
) -> Corpus:
    items = [Path(text)] if isinstance(text, str | PathLike) else text
    lines = (
        line
        for item in items
        for line in ([item] if isinstance(item, str) else read_lines(item, encoding))
        if line.strip()
    )
    with stage("Reading the monolingual text"):
        chunks = corpus_from_lines(lines, workers.threads, workers.scratch)
        if not len(chunks):
            raise DragomanError("the monolingual text is empty; check its files")
        return texts.target_corpus(chunks, workers.scratch)


def _tune_on_slice(
    material: Material, recipe: Recipe, objective: Objective, workers: Workers
) -> Tuned | None:
    """Tune a model that has not seen the slice. The final model is estimated from everything."""
    held = hold_out(material.source)
    if not held.any():
        log.warning("Too little text to hold some out for tuning; keeping the default weights")
        return None
    dev, rest = material.select(np.flatnonzero(held)), np.flatnonzero(~held)
    with stage(f"Holding out {len(dev.source):,} pairs to tune on"):
        if (share := MOST_TUNING_TOKENS / len(material.source.tokens)) < 1:
            rest = rest[np.linspace(0, len(rest) - 1, int(share * len(rest))).astype(np.int64)]
        sample = material.select(rest, workers.scratch)
        decoder = estimate(sample, recipe, dev.source, workers, Stages())
        del sample
    references = [[words] for words in dev.target]
    sources = list(map(Source, dev.source))
    return tuned(decoder, Decision(), sources, references, objective, workers.threads)


def _save_tuned(fit: Tuned | None, path: Path) -> None:
    if fit:
        fields = {"weights": dict(fit.weights), "decision": asdict(fit.decision)}
        save_arrays(path, STAGE_FORMAT, fields, {})


def _load_tuned(path: Path) -> Tuned:
    stored = load_arrays(path, STAGE_FORMAT)
    decision = stored.field("decision", dict)
    stored.require(decision.keys() == asdict(Decision()).keys(), "decision")
    return Tuned(Weights(stored.field("weights", dict)), Decision(**decision))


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
