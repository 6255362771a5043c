"""Starting the two servers. Each prints its address, and answers until it is interrupted."""

from pathlib import Path

from dragoman.core.paths import StrPath
from dragoman.editor.listener import Listener
from dragoman.editor.session import Session
from dragoman.project.project import Project

EDITOR_PORT = 8470
API_PORT = 5000  # LibreTranslate's


def edit(
    folder: StrPath, *, model: StrPath | None = None, port: int | None = None, browser: bool = True
) -> None:
    """Open a project in the editor, with its own model unless another is given."""
    with Project(folder) as project, Listener(port, EDITOR_PORT) as listener:
        session = Session(project, None if model is None else Path(model))
        listener.announce(browser)
        from dragoman.editor.editor_api import editor_app  # FastAPI loads as the browser starts

        listener.run(editor_app(session, listener.token))


def serve(model: StrPath, *, port: int | None = None, browser: bool = False) -> None:
    """Offer a saved model as a JSON API."""
    from dragoman.editor.translation_api import translation_app  # loads Numba
    from dragoman.translator.translator import load

    with Listener(port, API_PORT) as listener:
        app = translation_app(load(model), listener.token)
        listener.announce(browser)
        listener.run(app)
