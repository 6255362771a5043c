"""What the editor's page calls. Every route needs the token."""

from fastapi import FastAPI

from dragoman.editor import aid_routes, project_routes, segment_routes
from dragoman.editor.server import new_app
from dragoman.editor.session import Session
from dragoman.formats.documents.files import MAX_DOCUMENT_BYTES

REQUEST_MEGABYTES = 4
ROUTERS = project_routes.routes, segment_routes.routes, aid_routes.routes


def editor_app(session: Session, token: str) -> FastAPI:
    def megabytes(path: str) -> int:
        return MAX_DOCUMENT_BYTES >> 20 if path.startswith("/api/files/") else REQUEST_MEGABYTES

    app = new_app("editor.html", token, lambda _: False, megabytes)
    app.state.session = session
    for router in ROUTERS:
        app.include_router(router)
    return app
