"""`dragoman edit` and `dragoman serve`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import Model
from dragoman.cli.project import Folder

# A request passes between threads several times, and waits this long at each if another is busy.
_THREAD_TURN_SECONDS = 0.001

Port = Annotated[
    int | None,
    typer.Option(
        help="0 takes any free one. [default: the usual one, if free]",
        min=0,
        max=65535,
        metavar="N",
    ),
]
Browser = Annotated[bool, typer.Option(help="Open the page in the default browser.")]


def edit(
    folder: Folder,
    model: Annotated[
        Path | None,
        typer.Option("--model", help="To suggest with. [default: the project's]", metavar="MODEL"),
    ] = None,
    port: Port = None,
    browser: Browser = True,
) -> None:
    """Translate a project in the browser. Prints the page's address."""
    sys.setswitchinterval(_THREAD_TURN_SECONDS)
    from dragoman.editor import launch

    launch.edit(folder, model=model, port=port, browser=browser)


def serve(model: Model, port: Port = None, browser: Browser = False) -> None:
    """Offer a model as a JSON API, in LibreTranslate's form. Prints the address of a trial page."""
    from dragoman.editor import launch

    launch.serve(model, port=port, browser=browser)
