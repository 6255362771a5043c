"""`dragoman rescore`."""

import logging
import shlex
from typing import Annotated

import typer

from dragoman.cli.options import Encoding, Model, Threads
from dragoman.cli.train import Method, Metric

log = logging.getLogger(__name__)


def rescore(
    model: Model,
    neural: Annotated[
        str, typer.Argument(help="A folder written by `train --model neural`.", metavar="NEURAL")
    ],
    dev: Annotated[
        tuple[str, str],
        typer.Option(help="Line-aligned text to tune on.", metavar="SOURCE_FILE TARGET_FILE"),
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", help="Folder to write.", metavar="FOLDER")
    ],
    candidates: Annotated[
        int, typer.Option(help="Translations rescored for each sentence.", metavar="N")
    ] = 50,
    method: Method = "mira",
    metric: Metric = "bleu",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Tune a neural model to rescore another's best translations, and save the two as one."""
    from dragoman.translator.neural.rescoring import train_rescorer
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
    log.info("Translate with: dragoman translate %s FILE", shlex.quote(output))
