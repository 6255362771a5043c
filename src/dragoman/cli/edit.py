"""`dragoman edit` and `dragoman serve`."""

from pathlib import Path
from typing import Annotated

import typer

from dragoman.cli.options import Model
from dragoman.cli.project import Folder

EDITOR_PORT = 8470
API_PORT = 5000  # LibreTranslate's

Port = Annotated[
    int | None,
    typer.Option(help="0 takes any free one. [default: the usual one, if free]", min=0, max=65535),
]
Browser = Annotated[bool, typer.Option(help="Open the page in the default browser.")]


def edit(
    folder: Folder,
    model: Annotated[
        Path | None,
        typer.Option("--model", help="[default: the project's, if it has one]", metavar="MODEL"),
    ] = None,
    port: Port = None,
    browser: Browser = True,
) -> None:
    """Translate a project in the browser. Prints the page's address."""
    from dragoman.editor.editor_api import editor_app
    from dragoman.editor.server import Server
    from dragoman.editor.session import Session
    from dragoman.project.project import Project

    with Project(folder) as project, Server(port, EDITOR_PORT) as server:
        server.run(editor_app(Session(project, model), server.token), browser)


def serve(model: Model, port: Port = None, browser: Browser = False) -> None:
    """Offer a model as a JSON API, in LibreTranslate's form. Prints the address of a trial page."""
    from dragoman.editor.server import Server
    from dragoman.editor.translation_api import translation_app
    from dragoman.translator.translator import load

    with Server(port, API_PORT) as server:
        server.run(translation_app(load(model), server.token), browser)
