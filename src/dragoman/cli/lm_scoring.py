"""The `dragoman lm` commands that query models."""

import json
import math
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

import typer

from dragoman.cli.lm_common import Model, Text, Tokenized, json_fields, load_model
from dragoman.cli.options import Encoding, Json, Output, Threads


class Base(StrEnum):
    E = "e"
    TWO = "2"
    TEN = "10"

    @property
    def unit(self) -> str:
        return "ln" if self == Base.E else f"log{self}"

    def convert(self, natural: float) -> float:
        return natural if self == Base.E else natural / math.log(int(self))


LogBase = Annotated[Base, typer.Option(help="Base of the logarithms.")]
Start = Annotated[str, typer.Argument(help="The start of a sentence.", metavar="START")]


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

    result = load_model(model, tokenized, threads).perplexity(
        text, encoding=encoding, threads=threads
    )
    write_lines("-", [json.dumps(json_fields(result), indent=2) if as_json else str(result)])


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

    loaded = load_model(model, tokenized, threads)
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


def next_words(
    model: Model,
    start: Start = "",
    top: Annotated[int, typer.Option(help="How many words.", metavar="N", min=1)] = 10,
    base: LogBase = Base.E,
    tokenized: Tokenized = False,
) -> None:
    """Print the likeliest next words, each with its log probability."""
    from dragoman.core.output import write_lines

    best = load_model(model, tokenized).next_words(start, top)
    write_lines("-", (f"{word}\t{base.convert(logp):.6f}\t{base.unit}" for word, logp in best))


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

    loaded = load_model(model, tokenized)
    write_lines(output, loaded.sample(count, start=start, seed=seed, max_length=max_length))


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

    inside, outside = (load_model(model, tokenized, threads) for model in (in_domain, general))
    lines = list(read_lines(text, encoding))
    differences = cross_entropy_differences(inside, outside, lines, threads=threads)
    ranking = differences.argsort(kind="stable")[:top].tolist()
    scored = (f"{differences[line]:.6f}\tbits\t{line + 1}\t{lines[line]}" for line in ranking)
    write_lines(output, scored if scores else map(lines.__getitem__, ranking))
