"""`dragoman tokenize` and `dragoman detokenize`."""

from typing import Annotated

import typer

from dragoman.cli.options import Encoding, File, Output
from dragoman.core.input import read_lines
from dragoman.core.output import write_lines


def tokenize(
    file: File = "-",
    language: Annotated[str, typer.Option(help="Its code, such as fr.", metavar="CODE")] = "",
    joiners: Annotated[
        bool, typer.Option("--joiners", help="Mark where tokens touched, for detokenize.")
    ] = False,
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Lower-case the tokens.")] = False,
    output: Output = "-",
    encoding: Encoding = "utf-8",
) -> None:
    """Split raw text into tokens."""
    from dragoman.text.tokenizer import Tokenizer

    split = Tokenizer(language).tokenize
    lines = (" ".join(split(line, joiners=joiners)) for line in read_lines(file, encoding))
    write_lines(output, map(str.lower, lines) if lowercase else lines)


def detokenize(file: File = "-", output: Output = "-", encoding: Encoding = "utf-8") -> None:
    """Put together tokens that carry joiners."""
    from dragoman.text.tokenizer import Tokenizer

    write_lines(output, (Tokenizer.detokenize([line]) for line in read_lines(file, encoding)))
