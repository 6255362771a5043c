"""What the `dragoman lm` commands share."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from dragoman.lm.model import LanguageModel
    from dragoman.lm.perplexity import Perplexity

_LINES = "One sentence a line; - is standard input."
Model = Annotated[str, typer.Argument(help="A model, binary or ARPA.", metavar="LM")]
Text = Annotated[str, typer.Argument(help=_LINES, metavar="TEXT")]
Texts = Annotated[list[Path], typer.Argument(help=_LINES, metavar="TEXT...", readable=False)]
Tokenized = Annotated[
    bool, typer.Option("--tokenized", help="The text's tokens are already between spaces.")
]


def load_model(path: str, tokenized: bool, threads: int | None = None) -> "LanguageModel":
    from dragoman.lm.model import LanguageModel

    return LanguageModel.load(path, threads=threads).for_text(tokenized=tokenized)


def json_fields(result: "Perplexity") -> dict[str, Any]:
    """JSON has no infinite number, but the usual parsers of numbers take these strings."""
    spelled = {math.inf: "Infinity", -math.inf: "-Infinity"}
    return {name: spelled.get(value, value) for name, value in asdict(result).items()}
