"""The editor's calls that concern the whole project: its state, files and jobs."""

import io
import zipfile
from typing import Literal

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from dragoman.core.errors import DragomanError
from dragoman.editor.parameters import Json, Open
from dragoman.project.checks import count_wrong_tags

routes = APIRouter(prefix="/api")


@routes.get("/state")
def state(session: Open, since: int = -1) -> Json:
    return session.state(since)


@routes.post("/files/{kind}")
async def add_file(
    session: Open, kind: Literal["sources", "memories"], name: str, request: Request
) -> Json:
    """The body is the file."""

    def add(data: bytes) -> None:
        project = session.project
        with session.lock:
            (project.add_source if kind == "sources" else project.add_memory)(name, data)
            session.reloaded()
        session.wake()

    await run_in_threadpool(add, await request.body())
    return {}


@routes.post("/jobs/{job}")
def start(session: Open, job: Literal["train", "pretranslate"]) -> Json:
    session.wake()
    session.jobs.start(session.train if job == "train" else session.pretranslate)
    return {}


@routes.post("/generate")
def generate(session: Open) -> Json:
    with session.lock:
        paths, segments = session.project.generate(), session.segments
        return {
            "files": len(paths),
            "folder": str(session.project.settings.targets.resolve()),
            "untranslated": sum(segment.translation is None for segment in segments),
            "wrong_tags": count_wrong_tags(segments),
        }


@routes.post("/download")
def download(session: Open) -> Response:
    """Generate the targets, and send them as a zip archive."""
    project, packed = session.project, io.BytesIO()
    with session.lock, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in project.files:
            if not file.path.resolve().is_relative_to(project.settings.sources.resolve()):
                raise DragomanError(
                    f"{file.name} links to a file outside the project; "
                    "generate the targets, and take them from their folder"
                )
        for file, path in zip(project.files, project.generate()):
            archive.write(path, file.name)
    return Response(packed.getvalue(), media_type="application/zip")
