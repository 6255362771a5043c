"""The commands that make a translator: `train`, `tune`, `ensemble` and `rescore`."""

import logging
import shlex
from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import Encoding, Folder, Memory, Model, Scheduler, Threads, one_of
from dragoman.core.errors import DragomanError

Method = Annotated[str, one_of(["mira", "mert"], "How to tune")]
Metric = Annotated[str, one_of(["bleu", "chrf"], "What to tune for")]
_DEV = typer.Option(help="Line-aligned text to tune on.", metavar="SOURCE_FILE TARGET_FILE")

log = logging.getLogger(__name__)


def train(
    corpus: Annotated[
        list[str],
        typer.Argument(
            help="Two line-aligned files, a folder of paired files, TSV, 'a ||| b' lines, "
            "TMX, XLIFF or PO.",
            metavar="CORPUS...",
        ),
    ],
    source: Annotated[str, typer.Option(help="Language to translate from.", metavar="CODE")],
    target: Annotated[str, typer.Option(help="Language to translate into.", metavar="CODE")],
    output: Annotated[
        str, typer.Option("--output", "-o", help="Folder to write.", metavar="MODEL")
    ],
    dev: Annotated[tuple[str, str] | None, _DEV] = None,
    model: Annotated[str, one_of(["phrase", "hiero", "word", "neural"], "The kind")] = "phrase",
    max_minutes: Annotated[
        float | None, typer.Option(help="The longest that a neural model may train.", metavar="N")
    ] = None,
    monolingual: Annotated[
        list[Path] | None,
        typer.Option(help="More target text, for a language model. Repeatable.", metavar="FILE"),
    ] = None,
    tune: Annotated[bool, typer.Option(help="Tune the weights, on --dev or on a slice.")] = True,
    method: Method = "mira",
    metric: Metric = "bleu",
    order: Annotated[int, typer.Option(help="Of the word language model.", metavar="N")] = 5,
    phrase_length: Annotated[int, typer.Option(help="The most words a side.", metavar="N")] = 7,
    tokenized: Annotated[
        bool, typer.Option("--tokenized", help="Split on spaces only, and leave case alone.")
    ] = False,
    skip_bad_lines: Annotated[
        bool, typer.Option("--skip-bad-lines", help="Skip lines without exactly one separator.")
    ] = False,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    memory: Memory = None,
    scheduler: Scheduler = None,
) -> None:
    """Train a translator from parallel text. Run again, an interrupted command resumes."""
    from dragoman.rules.build import Extraction
    from dragoman.translator import training
    from dragoman.translator.recipe import Recipe
    from dragoman.translator.tuning import Objective

    if model == "neural" and (order, phrase_length) != (Recipe().order, Extraction().longest):
        raise DragomanError("a neural model takes no --order or --phrase-length; leave them out")
    training.train(
        corpus,
        source,
        target,
        output=output,
        dev=dev,
        model=model if model == "neural" else Recipe(model, order, Extraction(phrase_length)),
        max_minutes=max_minutes,
        monolingual=monolingual or None,
        tune=tune and Objective(method, metric),
        tokenized=tokenized,
        encoding=encoding,
        skip_bad_lines=skip_bad_lines,
        threads=threads,
        memory=memory,
        scheduler=scheduler,
    )
    _say_how_to_use(output)


def tune(
    model: Model,
    dev: Annotated[tuple[str, str], _DEV],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", help="Save here, leaving MODEL as it is.", metavar="FOLDER"),
    ] = None,
    method: Method = "mira",
    metric: Metric = "bleu",
    rounds: Annotated[int, typer.Option(help="The most times to decode.", metavar="N")] = 5,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Tune a saved model's weights and decision rules on dev text."""
    from dragoman.translator.storage import check_destination, save_manifest
    from dragoman.translator.translator import load

    if output is not None:
        check_destination(output)
    tuned = load(model).tune(
        dev, method=method, metric=metric, rounds=rounds, encoding=encoding, threads=threads
    )
    if output is None:
        save_manifest(model, tuned.texts, tuned.decoder, tuned.decision)
    else:
        tuned.save(output)


def ensemble(
    models: Annotated[
        list[str],
        typer.Argument(help="Two or more folders written by `train`.", metavar="MODEL..."),
    ],
    dev: Annotated[tuple[str, str], _DEV],
    output: Folder,
    order: Annotated[int, typer.Option(help="Of the longest n-grams compared.", metavar="N")] = 4,
    rounds: Annotated[
        int, typer.Option(help="Times that each model searches again.", metavar="N")
    ] = 1,
    method: Method = "mira",
    metric: Metric = "bleu",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Tune several models to translate together, and save them as one."""
    from dragoman.translator.ensemble.training import train_ensemble
    from dragoman.translator.tuning import Objective

    train_ensemble(
        models,
        dev,
        output=output,
        order=order,
        rounds=rounds,
        tune=Objective(method, metric),
        encoding=encoding,
        threads=threads,
    )
    _say_how_to_use(output)


def rescore(
    model: Model,
    neural: Annotated[
        str, typer.Argument(help="A folder written by `train --model neural`.", metavar="NEURAL")
    ],
    dev: Annotated[tuple[str, str], _DEV],
    output: Folder,
    candidates: Annotated[
        int, typer.Option(help="Translations rescored for each sentence.", metavar="N")
    ] = 50,
    method: Method = "mira",
    metric: Metric = "bleu",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Tune a neural model to rescore another's best translations, and save the two as one."""
    from dragoman.translator.neural.training import train_rescorer
    from dragoman.translator.tuning import Objective

    train_rescorer(
        model,
        neural,
        dev,
        output=output,
        candidates=candidates,
        tune=Objective(method, metric),
        encoding=encoding,
        threads=threads,
    )
    _say_how_to_use(output)


def _say_how_to_use(model: str) -> None:
    log.info("Translate with: dragoman translate %s FILE", shlex.quote(model))
