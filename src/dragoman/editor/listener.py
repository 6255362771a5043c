"""A loopback socket, its address with a token, and the server that answers on it."""

import logging
import secrets
import socket
import threading
import webbrowser
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from dragoman.core.errors import DragomanError

if TYPE_CHECKING:
    from fastapi import FastAPI

HOST = "127.0.0.1"

log = logging.getLogger(__name__)


class Listener:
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

    def announce(self, browser: bool) -> None:
        """Print the page's address. A browser can start while the server does; its calls wait."""
        # Connections inherit it. Without it a small answer waits 40 ms for an acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{HOST}:{self._socket.getsockname()[1]}/#token={self.token}"
        print(address, flush=True)
        log.info("Open that address in a browser. Ctrl-C stops the server.")
        if browser:  # some browsers return only when closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    def run(self, app: "FastAPI") -> None:
        """Answer until interrupted."""
        import uvicorn

        config = uvicorn.Config(
            app,
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([self._socket])
