"""What the two servers share: a guarded application with a page."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import AfterValidator
from starlette.exceptions import HTTPException
from starlette.responses import Response

from dragoman import __version__
from dragoman.core.errors import DragomanError
from dragoman.editor.guard import Guard, refusal
from dragoman.project.segment import ConflictError

STATIC = Path(__file__).with_name("static")

# Not left to `mimetypes`, which on Windows follows the registry and may not know scripts.
_KINDS = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}

Text = Annotated[str, AfterValidator(lambda text: text.encode(errors="replace").decode())]
"""A string without the halves of surrogate pairs that JSON lets through."""


def new_app(
    page: str, token: str, is_public: Callable[[str], bool], megabytes: Callable[[str], int]
) -> FastAPI:
    """The page and its files are public too. Every error is `{"error": message}`."""
    app = FastAPI(
        title="Dragoman",
        version=__version__,
        docs_url=None,  # these pages load scripts from the network
        redoc_url=None,
        telemetry={"auto_configure": False},  # or the environment could have requests exported
    )
    files = {f"/static/{path.name}": path for path in STATIC.iterdir()} | {"/": STATIC / page}

    async def static(request: Request) -> Response:
        path = files[request.scope["path"]]
        return Response(path.read_bytes(), media_type=_KINDS[path.suffix])

    for address in files:
        app.add_route(address, static, include_in_schema=False)
    for kind in (DragomanError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, token, lambda path: path in files or is_public(path), megabytes)
    return app


async def _explain(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return refusal(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
    return refusal(409 if isinstance(error, ConflictError) else 400, str(error))
