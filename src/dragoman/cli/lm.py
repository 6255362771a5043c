"""`dragoman lm`: n-gram language models."""

import json
import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from dragoman.cli.options import Encoding, Json, Memory, Output, Scheduler, Threads
from dragoman.core.errors import DragomanError
from dragoman.lm.settings import DELTAS, ORDERS, Markers, Smoothing

if TYPE_CHECKING:
    from dragoman.lm.model import LanguageModel
    from dragoman.lm.perplexity import Perplexity

Number = TypeVar("Number", int, float)

app = typer.Typer(no_args_is_help=True, help="Train, query and compare n-gram language models.")
log = logging.getLogger(__name__)


class Base(StrEnum):
    E = "e"
    TWO = "2"
    TEN = "10"

    @property
    def unit(self) -> str:
        return "ln" if self == Base.E else f"log{self}"

    def convert(self, natural: float) -> float:
        return natural if self == Base.E else natural / math.log(int(self))


_LINES = "One sentence a line; - is standard input."
Model = Annotated[str, typer.Argument(help="A model, binary or ARPA.", metavar="LM")]
Text = Annotated[str, typer.Argument(help=_LINES, metavar="TEXT")]
Texts = Annotated[list[Path], typer.Argument(help=_LINES, metavar="TEXT...", readable=False)]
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
Tokenized = Annotated[
    bool, typer.Option("--tokenized", help="The text's tokens are already between spaces.")
]
Language = Annotated[str, typer.Option(help="Language code, for the tokeniser.", metavar="CODE")]
Lowercase = Annotated[bool, typer.Option("--lowercase", help="Ignore case.")]
Characters = Annotated[bool, typer.Option("--characters", help="Model characters, not words.")]
MarkerPolicy = Annotated[
    Markers, typer.Option(help="What to do with <s>, </s> and <unk> in the training text.")
]
LogBase = Annotated[Base, typer.Option(help="Base of the logarithms.")]
Start = Annotated[str, typer.Argument(help="The start of a sentence.", metavar="[START]")]


@app.command()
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
    tokenized: Tokenized = False,
    language: Language = "",
    lowercase: Lowercase = False,
    characters: Characters = False,
    markers: MarkerPolicy = Markers.REFUSE,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    memory: Memory = None,
    scheduler: Scheduler = None,
) -> None:
    """Estimate a model from text."""
    from dragoman.lm.model import LanguageModel
    from dragoman.text.reading import read_corpus

    _keep_inputs(output, *text, *filter(None, [vocabulary]))
    words = None if vocabulary is None else read_corpus(vocabulary, encoding).vocabulary.words
    LanguageModel.train(
        text,
        order,
        smoothing,
        delta=delta,
        prune=_numbers(prune, int, "--prune"),
        vocabulary=words,
        max_words=max_words,
        min_count=min_count,
        tokenized=tokenized,
        language=language,
        lowercase=lowercase,
        characters=characters,
        markers=markers,
        encoding=encoding,
        threads=threads,
        memory=memory,
        scheduler=scheduler,
        beside=output,
    ).save(output, threads, memory=memory)


@app.command()
def count(
    text: Texts,
    output: Output = "-",
    order: Order = 5,
    tokenized: Tokenized = False,
    language: Language = "",
    lowercase: Lowercase = False,
    characters: Characters = False,
    markers: MarkerPolicy = Markers.REFUSE,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Print each n-gram, a tab and its count."""
    from dragoman.lm.counts import NgramCounts

    _keep_inputs(output, *text)
    NgramCounts.from_text(
        text,
        order,
        tokenized=tokenized,
        language=language,
        lowercase=lowercase,
        characters=characters,
        markers=markers,
        encoding=encoding,
        threads=threads,
    ).save(output, threads)


@app.command()
def convert(
    model: Model, output: ModelOutput, encoding: Encoding = "utf-8", threads: Threads = None
) -> None:
    """Convert between ARPA and the binary form."""
    from dragoman.lm.model import LanguageModel

    LanguageModel.load(model, encoding=encoding, threads=threads).save(output, threads)


@app.command()
def perplexity(
    model: Model,
    text: Text,
    tokenized: Tokenized = False,
    as_json: Json = False,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Measure how well a model predicts a text."""
    from dragoman.core.output import write_lines

    _one_standard_input(model, text)
    result = _load(model, tokenized, threads).perplexity(text, encoding=encoding, threads=threads)
    write_lines("-", [json.dumps(_fields(result), indent=2) if as_json else str(result)])


@app.command()
def score(
    model: Model,
    text: Text = "-",
    words: Annotated[
        bool,
        typer.Option("--words", help="Add a column a token: itself, its score, the order matched."),
    ] = False,
    base: LogBase = Base.E,
    tokenized: Tokenized = False,
    output: Output = "-",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Print each line's log probability, a tab and its kind: ln, log2 or log10."""
    import numpy as np

    from dragoman.core.input import read_blocks
    from dragoman.core.output import open_output

    _one_standard_input(model, text)
    _keep_inputs(output, model, text)
    loaded = _load(model, tokenized, threads)
    unit, scale = base.unit, base.convert(1)

    def lines(block: str) -> Iterator[str]:
        scores = loaded.score_batch(block)
        totals = (scores.sentence_totals() * scale).tolist()
        if not words:
            return (f"{total:.6f}\t{unit}\n" for total in totals)
        logps = (scores.ln_probabilities.astype(np.float64) * scale).tolist()
        tokens = zip(loaded.vocabulary.decode(scores.tokens), logps, scores.lengths.tolist())
        cells = [f"{token} {logp:.6f} {length}" for token, logp, length in tokens]
        offsets = scores.offsets.tolist()
        return (
            "\t".join([f"{total:.6f}", unit, *cells[begin + 1 : stop]]) + "\n"
            for total, begin, stop in zip(totals, offsets, offsets[1:])
        )

    with open_output(output) as file:
        for block in read_blocks(text, encoding):  # in turn, so that a pipe is answered at once
            file.write("".join(lines(block)).encode())
            if output == "-":
                file.flush()


@app.command("next")
def next_words(
    model: Model,
    start: Start = "",
    top: Annotated[int, typer.Option(help="How many words.", metavar="N", min=1)] = 10,
    base: LogBase = Base.E,
    tokenized: Tokenized = False,
) -> None:
    """Print the likeliest next words, each with its log probability."""
    from dragoman.core.output import write_lines

    best = _load(model, tokenized).next_words(start, top)
    write_lines("-", (f"{word}\t{base.convert(logp):.6f}\t{base.unit}" for word, logp in best))


@app.command()
def sample(
    model: Model,
    start: Start = "",
    count: Annotated[int, typer.Option(help="How many sentences.", metavar="N", min=1)] = 10,
    seed: Annotated[int, typer.Option(help="Seed of the random choices.", metavar="N", min=0)] = 0,
    max_length: Annotated[
        int, typer.Option(help="Cut a sentence off after this many tokens.", metavar="N", min=1)
    ] = 200,
    tokenized: Tokenized = False,
    output: Output = "-",
) -> None:
    """Print random sentences."""
    from dragoman.core.output import write_lines

    _keep_inputs(output, model)
    loaded = _load(model, tokenized)
    write_lines(output, loaded.sample(count, start=start, seed=seed, max_length=max_length))


@app.command()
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
    tokenized: Tokenized = False,
    language: Language = "",
    lowercase: Lowercase = False,
    characters: Characters = False,
    markers: MarkerPolicy = Markers.REFUSE,
    as_json: Json = False,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Compare smoothers, orders and values of delta on held-out text."""
    from dragoman.core.figures import image_format
    from dragoman.core.output import write_lines
    from dragoman.lm.comparison import compare_smoothers

    _one_standard_input(text, held_out)
    if plot is not None:
        image_format(plot)
    comparison = compare_smoothers(
        text,
        held_out,
        orders=_numbers(orders, int, "--orders"),
        smoothers=smoothing or list(Smoothing),
        deltas=_numbers(deltas, float, "--deltas"),
        tokenized=tokenized,
        language=language,
        lowercase=lowercase,
        characters=characters,
        markers=markers,
        encoding=encoding,
        threads=threads,
    )
    trials = [
        {"smoothing": name, "delta": delta, "order": order, **_fields(result)}
        for name, delta, order, result in comparison.trials
    ]
    write_lines("-", [json.dumps(trials, indent=2) if as_json else str(comparison)])
    if plot is not None:
        comparison.plot(plot)


@app.command()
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

    texts = [] if held_out is None else [held_out]
    _one_standard_input(*models, *texts)
    _keep_inputs(output, *texts)
    mixture = mix_models(
        [_load(model, tokenized, threads) for model in models],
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


@app.command()
def select(
    in_domain: Annotated[str, typer.Argument(help="A model of the domain.", metavar="DOMAIN_LM")],
    general: Annotated[str, typer.Argument(help="A model of any text.", metavar="GENERAL_LM")],
    text: Text = "-",
    top: Annotated[
        int | None, typer.Option(help="Keep this many lines. [default: all]", metavar="N", min=1)
    ] = None,
    scores: Annotated[
        bool,
        typer.Option("--scores", help="Begin each line with its difference and its line number."),
    ] = False,
    tokenized: Tokenized = False,
    output: Output = "-",
    encoding: Encoding = "utf-8",
    threads: Threads = None,
) -> None:
    """Rank lines by cross-entropy difference, the most in-domain first."""
    from dragoman.core.input import read_lines
    from dragoman.core.output import write_lines
    from dragoman.lm.selection import cross_entropy_differences

    _one_standard_input(in_domain, general, text)
    _keep_inputs(output, in_domain, general, text)
    inside, outside = (_load(model, tokenized, threads) for model in (in_domain, general))
    lines = list(read_lines(text, encoding))
    differences = cross_entropy_differences(inside, outside, lines, threads=threads)
    ranking = differences.argsort(kind="stable")[:top].tolist()
    scored = (f"{differences[line]:.6f}\tbits\t{line + 1}\t{lines[line]}" for line in ranking)
    write_lines(output, scored if scores else map(lines.__getitem__, ranking))


def _load(path: str, tokenized: bool, threads: int | None = None) -> "LanguageModel":
    from dragoman.lm.model import LanguageModel

    return LanguageModel.load(path, threads=threads).for_text(tokenized=tokenized)


def _numbers(listed: str, kind: Callable[[str], Number], option: str) -> list[Number]:
    try:
        return [kind(number) for number in listed.replace(",", " ").split()]
    except ValueError:
        numbers = "whole numbers" if kind is int else "numbers"
        raise DragomanError(f"{option} is {listed!r}; give {numbers} between commas") from None


def _fields(result: "Perplexity") -> dict[str, Any]:
    """JSON has no infinite number, but the usual parsers of numbers take these strings."""
    spelled = {math.inf: "Infinity", -math.inf: "-Infinity"}
    return {name: spelled.get(value, value) for name, value in asdict(result).items()}


def _one_standard_input(*paths: str) -> None:
    if paths.count("-") > 1:
        raise DragomanError("standard input can be read only once; give the other as a file")


def _keep_inputs(output: str, *inputs: str | Path) -> None:
    if Path(output).is_file() and Path(output).resolve() in {Path(p).resolve() for p in inputs}:
        raise DragomanError("the output would replace an input; choose another name", output)
