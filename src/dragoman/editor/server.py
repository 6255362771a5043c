"""What the two servers share: a guarded application with a page, on a loopback socket."""

import logging
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import AfterValidator
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response

from dragoman import __version__
from dragoman.core.errors import DragomanError
from dragoman.editor.guard import Guard, refusal
from dragoman.project.segment import ConflictError

STATIC = Path(__file__).with_name("static")
HOST = "127.0.0.1"

# Not left to `mimetypes`, which on Windows follows the registry and may not know scripts.
_KINDS = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}

Text = Annotated[str, AfterValidator(lambda text: text.encode(errors="replace").decode())]
"""A string without the halves of surrogate pairs that JSON lets through."""

log = logging.getLogger(__name__)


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
        return FileResponse(path, media_type=_KINDS[path.suffix])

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


class Server:
    """Listens at once. Without a `port`, it takes the `usual` one if that is free."""

    def __init__(self, port: int | None, usual: int) -> None:
        self.token = secrets.token_urlsafe(24)
        if port is None:
            with suppress(OSError):
                self._socket = socket.create_server((HOST, usual))
                return
        try:
            self._socket = socket.create_server((HOST, port or 0))
        except OSError:
            raise DragomanError(f"port {port} is in use or reserved; give another --port") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._socket.close()

    def run(self, app: FastAPI, browser: bool) -> None:
        """Print the page's address, and answer until interrupted."""
        # Connections inherit it. Without it a small answer waits 40 ms for an acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{HOST}:{self._socket.getsockname()[1]}/#token={self.token}"
        print(address, flush=True)
        log.info("Open that address in a browser. Ctrl-C stops the server.")
        if browser:  # some browsers return only when closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        config = uvicorn.Config(
            app,
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([self._socket])
