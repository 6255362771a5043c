"""Options that mean the same in every command."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer


def one_of(names: Iterable[str], help: str, default: str = "") -> Any:
    """An option whose values the help lists and the shell completes. The library checks them."""
    *others, last = listed = list(names)
    return typer.Option(
        help=f"{help}: {', '.join(others)} or {last}." + f" [default: {default}]" * bool(default),
        metavar="NAME",
        autocompletion=lambda: listed,
    )


Threads = Annotated[
    int | None,
    typer.Option(help="Threads to use. [default: DRAGOMAN_THREADS, or every core]", metavar="N"),
]
Encoding = Annotated[str, typer.Option(help="Encoding of the text that is read.", metavar="NAME")]
Output = Annotated[
    str, typer.Option("--output", "-o", help="File to write; - is standard output.", metavar="FILE")
]
Folder = Annotated[str, typer.Option("--output", "-o", help="Folder to write.", metavar="FOLDER")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
File = Annotated[
    str, typer.Argument(help="A sentence a line; - is standard input.", metavar="FILE")
]
Model = Annotated[str, typer.Argument(help="A folder written by `train`.", metavar="MODEL")]
Lessons = Annotated[
    str | None,
    typer.Option(help="A file of lessons to use in place of the model's.", metavar="FILE"),
]
Memory = Annotated[
    str | None,
    typer.Option(
        help="Memory to use, such as 2G; the rest goes to disk. [default: DRAGOMAN_MEMORY, or 75%]",
        metavar="SIZE",
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(help="Run on the Dask cluster at this address.", metavar="ADDRESS")
]
