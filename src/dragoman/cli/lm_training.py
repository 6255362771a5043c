"""The `dragoman lm` commands that make models."""

import json
import logging
from collections.abc import Callable
from inspect import Signature, signature
from typing import Annotated, Any, TypeVar

import typer

from dragoman.cli.lm_common import Model, Text, Texts, Tokenized, json_fields, load_model
from dragoman.cli.options import Encoding, Json, Memory, Output, Scheduler, Threads
from dragoman.core.errors import DragomanError
from dragoman.lm.settings import DELTAS, ORDERS, Markers, Smoothing

Number = TypeVar("Number", int, float)

log = logging.getLogger(__name__)

ModelOutput = Annotated[
    str,
    typer.Option(
        "--output",
        "-o",
        help="Model to write: ARPA if it ends in .arpa or .gz, or is -; otherwise binary.",
        metavar="LM",
    ),
]
Order = Annotated[int, typer.Option(help="Longest n-gram, from 1 to 20.", metavar="N")]


def _reading_options(
    *,
    tokenized: Tokenized = False,
    language: Annotated[
        str, typer.Option(help="Language code, for the tokeniser.", metavar="CODE")
    ] = "",
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Ignore case.")] = False,
    characters: Annotated[
        bool, typer.Option("--characters", help="Model characters, not words.")
    ] = False,
    markers: Annotated[
        Markers, typer.Option(help="What to do with <s>, </s> and <unk> in the training text.")
    ] = Markers.REFUSE,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """How training text is read. The library's keywords have the same names."""


def _reads_text(command: Any) -> Any:
    """Show Typer the `_reading_options` in place of a command's `**reading`."""
    *own, _ = signature(command).parameters.values()
    command.__signature__ = Signature([*own, *signature(_reading_options).parameters.values()])
    return command


@_reads_text
def train(
    text: Texts,
    output: ModelOutput,
    order: Order = 5,
    smoothing: Annotated[Smoothing, typer.Option(help="How to smooth.")] = Smoothing.KNESER_NEY,
    delta: Annotated[
        float | None, typer.Option(help="What add-delta adds. [default: 1]", metavar="NUMBER")
    ] = None,
    prune: Annotated[
        str,
        typer.Option(
            help="For each order, drop n-grams seen this often or less; the last value repeats.",
            metavar="0,0,1",
        ),
    ] = "0",
    vocabulary: Annotated[
        str | None, typer.Option(help="The words to keep; others become <unk>.", metavar="FILE")
    ] = None,
    max_words: Annotated[
        int | None, typer.Option(help="Keep only the most frequent words.", metavar="N")
    ] = None,
    min_count: Annotated[int, typer.Option(help="Keep words seen this often.", metavar="N")] = 1,
    memory: Memory = None,
    scheduler: Scheduler = None,
    **reading: Any,
) -> None:
    """Estimate a model from text."""
    from dragoman.lm.model import LanguageModel
    from dragoman.text.reading import read_corpus

    listed = None if vocabulary is None else read_corpus(vocabulary, reading["encoding"])
    LanguageModel.train(
        text,
        order,
        smoothing,
        delta=delta,
        prune=_numbers(prune, int, "--prune"),
        vocabulary=None if listed is None else listed.vocabulary.words,
        max_words=max_words,
        min_count=min_count,
        memory=memory,
        scheduler=scheduler,
        beside=output,
        **reading,
    ).save(output, reading["threads"], memory=memory)


@_reads_text
def count(text: Texts, output: Output = "-", order: Order = 5, **reading: Any) -> None:
    """Print each n-gram, a tab and its count."""
    from dragoman.lm.counts import NgramCounts

    NgramCounts.from_text(text, order, **reading).save(output, reading["threads"])


def convert(
    model: Model,
    output: ModelOutput,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    memory: Memory = None,
) -> None:
    """Convert between ARPA and the binary form."""
    from dragoman.lm.model import LanguageModel

    LanguageModel.load(model, encoding=encoding, threads=threads).save(
        output, threads, memory=memory
    )


@_reads_text
def compare(
    text: Text,
    held_out: Annotated[str, typer.Argument(help="Text to measure on.", metavar="HELD_OUT")],
    orders: Annotated[str, typer.Option(help="Orders to try.", metavar="N,N...")] = ",".join(
        map(str, ORDERS)
    ),
    smoothing: Annotated[
        list[Smoothing] | None, typer.Option(help="A smoother to try; repeat. [default: all]")
    ] = None,
    deltas: Annotated[str, typer.Option(help="For add-delta.", metavar="X,X...")] = ",".join(
        map(str, DELTAS)
    ),
    plot: Annotated[
        str | None, typer.Option(help="Also draw a .png, .svg or .pdf.", metavar="FILE")
    ] = None,
    as_json: Json = False,
    **reading: Any,
) -> None:
    """Compare smoothers, orders and values of delta on held-out text."""
    from dragoman.core.figures import image_format
    from dragoman.core.output import write_lines
    from dragoman.lm.comparison import compare_smoothers

    if plot is not None:
        image_format(plot)
    comparison = compare_smoothers(
        text,
        held_out,
        orders=_numbers(orders, int, "--orders"),
        smoothers=smoothing or list(Smoothing),
        deltas=_numbers(deltas, float, "--deltas"),
        **reading,
    )
    trials = [
        {"smoothing": name, "delta": delta, "order": order, **json_fields(result)}
        for name, delta, order, result in comparison.trials
    ]
    write_lines("-", [json.dumps(trials, indent=2) if as_json else str(comparison)])
    if plot is not None:
        comparison.save_image(plot)


def mix(
    models: Annotated[list[str], typer.Argument(help="Two or more models.", metavar="LM LM...")],
    output: ModelOutput,
    held_out: Annotated[
        str | None, typer.Option(help="Text to fit the weights on.", metavar="TEXT")
    ] = None,
    weights: Annotated[
        str | None, typer.Option(help="Weights to use instead.", metavar="X,X...")
    ] = None,
    tokenized: Tokenized = False,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Interpolate models into one, and print each one's weight."""
    from dragoman.core.output import write_lines
    from dragoman.lm.mixing import mix_models

    mixture = mix_models(
        [load_model(model, tokenized, threads) for model in models],
        held_out,
        weights=None if weights is None else _numbers(weights, float, "--weights"),
        encoding=encoding,
        threads=threads,
    )
    mixture.model.save(output, threads)
    lines = [f"{weight:.6f}\t{model}" for weight, model in zip(mixture.weights, models)]
    if output == "-":
        log.info("\n".join(lines))
    else:
        write_lines("-", lines)


def _numbers(listed: str, kind: Callable[[str], Number], option: str) -> list[Number]:
    try:
        return [kind(number) for number in listed.replace(",", " ").split()]
    except ValueError:
        numbers = "whole numbers" if kind is int else "numbers"
        raise DragomanError(f"{option} is {listed!r}; give {numbers} between commas") from None
