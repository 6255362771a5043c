"""What keeps other pages in the user's browser, and other users of the machine, out."""

import re
import secrets
from collections.abc import Callable

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any other name may be an outsider's, pointed at this machine. Any port: a tunnel changes it.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)


class Guard:
    """Checks a request before any of its body is read. Both functions take a path."""

    def __init__(
        self,
        app: ASGIApp,
        token: str,
        is_public: Callable[[str], bool],
        megabytes: Callable[[str], int],
    ) -> None:
        self._app, self._authorization = app, f"Bearer {token}".encode()
        self._is_public, self._megabytes = is_public, megabytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        limit = self._megabytes(scope["path"])
        refused = self._refusal(scope["path"], Headers(scope=scope), limit)
        app = refused or RequestBodyLimitMiddleware(self._app, limit << 20)
        await app(scope, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers, megabytes: int) -> JSONResponse | None:
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return refusal(403, "this server answers only as 127.0.0.1 or localhost")
        if headers.get("origin") not in (None, f"http://{host}"):
            return refusal(403, "this server answers only its own page")
        given = headers.get("authorization", "").encode()
        if not (self._is_public(path) or secrets.compare_digest(given, self._authorization)):
            return refusal(401, "the token is missing or old; use the one printed at the start")
        if int(headers.get("content-length", 0)) > megabytes << 20:
            return refusal(413, f"a request can have up to {megabytes} MB; split it")
        return None
