"""What the editor's page calls. Every route needs the token."""

import io
import zipfile
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, FastAPI, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from dragoman.core.errors import DragomanError
from dragoman.editor.server import Text, new_app
from dragoman.editor.session import Session, version
from dragoman.formats.documents.files import MAX_DOCUMENT_BYTES
from dragoman.memory.entry import Entry
from dragoman.project.checks import tag_problems
from dragoman.project.segment import ConflictError, Segment, Status
from dragoman.project.selection import Selection

REQUEST_MEGABYTES = 4

Json = dict[str, Any]
Field = Annotated[Text, Body(embed=True)]
routes = APIRouter(prefix="/api")


def editor_app(session: Session, token: str) -> FastAPI:
    def megabytes(path: str) -> int:
        return MAX_DOCUMENT_BYTES >> 20 if path.startswith("/api/files/") else REQUEST_MEGABYTES

    app = new_app("editor.html", token, lambda _: False, megabytes)
    app.state.session = session
    app.include_router(routes)
    return app


async def _session(request: Request) -> Session:
    return request.app.state.session


Open = Annotated[Session, Depends(_session)]


class Edit(BaseModel):
    """Without `confirm`, the text is a draft. The rest says which segment the page means."""

    file: str
    source: str
    version: str
    text: Text | None = None
    note: Text | None = None
    confirm: bool = False
    only_here: bool = False


@routes.get("/state")
def state(session: Open, since: int = -1) -> Json:
    return session.state(since)


@routes.post("/numbers")
def numbers(session: Open, selection: Selection) -> list[int]:
    return [segment.number for segment in session.select(selection)]


@routes.post("/segments")
def segments(session: Open, numbers: list[int]) -> list[Json]:
    with session.lock:
        rows = [_row(session, session.project.segment(number)) for number in numbers]
    session.wake()  # now that the page has something to show
    return rows


@routes.put("/segments/{number}")
def edit_segment(session: Open, number: int, edit: Edit) -> Json:
    """The answer comes when the change is on disk."""
    project = session.project
    with session.lock:
        segment, last_revision = project.segment(number), project.journal.revisions
        if (segment.file, segment.source) != (edit.file, edit.source):
            raise ConflictError(f"segment {number} is another now; reload the page")
        # Sending an edit again, when its answer was lost, is no conflict.
        is_done = edit.text in (None, segment.target) and edit.note in (None, segment.note)
        if version(segment) != edit.version and not is_done:
            raise ConflictError(f"segment {number} has changed meanwhile; look at it again")
        if edit.note is not None:
            session.changed(project.set_note(number, edit.note))
        if edit.text is not None:
            session.changed(_save_text(session, segment, edit.text, edit))
        return {
            "segment": _row(session, project.segment(number)),
            "revisions": list(range(last_revision + 1, project.journal.revisions + 1)),
        }


def _save_text(session: Session, segment: Segment, text: str, edit: Edit) -> list[int]:
    project, number = session.project, segment.number
    if not edit.confirm:
        is_as_before = text == (segment.translation or "") and not project.places[number - 1].given
        project.save_drafts({number: None if is_as_before else text})
        return [number]
    if text.strip() or edit.only_here:
        return project.confirm(number, text, only_here=edit.only_here or None)
    return project.clear(number)


@routes.post("/undo")
def undo(
    session: Open, revision: Annotated[int, Body()], number: Annotated[int | None, Body()] = None
) -> Json:
    """A confirmation that leaves segment `number` untranslated becomes its draft."""
    project = session.project
    with session.lock:
        before = project.segment(number) if number else None
        session.changed(project.undo(revision))
        if (
            before
            and before.target
            and project.segment(before.number).status == Status.UNTRANSLATED
        ):
            project.save_drafts({before.number: before.target})
            session.changed([before.number])
    return {}


@routes.post("/replace")
def replace(session: Open, filter: Selection, replacement: Field) -> Json:
    with session.lock:
        last_revision = session.project.journal.revisions
        targets = {
            segment.number: target
            for segment in session.select(filter)
            if (target := filter.replaced(segment.target, replacement)) != segment.target
        }
        session.changed(session.project.rewrite(targets))
        return {"replaced": len(targets), "revision": _revision_after(session, last_revision)}


@routes.get("/segments/{number}/references")
def references(session: Open, number: int) -> Json:
    """`matches` is null until the memory has been read."""
    session.wake()
    terms = [found.term._asdict() | {"span": found.span} for found in session.project.terms(number)]
    if not session.memory_ready:
        return {"terms": terms, "matches": None}
    matches = [
        _entry(match.entry)
        | {name: getattr(match, name) for name in ("exact", "cautions", "diff")}
        | {"scores": match.scores._asdict()}
        for match in session.project.matches(number)
    ]
    return {"terms": terms, "matches": matches}


@routes.get("/segments/{number}/suggestion")
def suggestion(session: Open, number: int) -> Json:
    return asdict(session.require_assistant().suggest(session.project.segment(number)))


@routes.get("/segments/{number}/repair")
def repair(session: Open, number: int) -> Json:
    """`text` is null unless the best match is close, and repairing changes it."""
    assistant, segment = session.require_assistant(), session.project.segment(number)
    for match in session.project.matches(number, 1) if session.memory_ready else ():
        with suppress(DragomanError):  # the suggestion says why a segment is beyond the model
            text = assistant.repair(segment, match)
            return {"text": None if text == match.target else text}
    return {"text": None}


@routes.post("/segments/{number}/completion")
def completion(session: Open, number: int, text: Field) -> Json:
    return {"rest": session.require_assistant().continuation(session.project.segment(number), text)}


@routes.post("/concordance")
def concordance(
    session: Open, text: Field, in_target: Annotated[bool, Body()] = False
) -> list[Json]:
    return [
        _entry(hit.entry) | {"source_spans": hit.source_spans, "target_spans": hit.target_spans}
        for hit in session.project.concordance(text, session.translator, in_target=in_target)
    ]


@routes.put("/entries/{id}")
def edit_entry(
    session: Open,
    id: int,
    source: Field,
    target: Field,
    replacement: Annotated[Text | None, Body()] = None,
) -> Json:
    """Without a replacement, delete it. Ids change when files are added, hence the old texts."""
    project = session.project
    memory = project.memory
    with session.lock:
        if memory is not project.memory or memory[id].unit[:2] != (source, target):
            raise ConflictError("the entry has changed meanwhile; look at it again")
        last_revision = project.journal.revisions
        session.changed(project.edit_entry(id, replacement))
        return {"revision": _revision_after(session, last_revision)}


@routes.post("/terms")
def add_term(session: Open, source: Field, target: Field, comment: Field = "") -> Json:
    with session.lock:
        session.project.add_term(source, target, comment)
        session.changed(range(1, len(session.segments) + 1))  # their checks may have
    return {}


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
        broken = [s for s in segments if s.translation and any(tag_problems(s, s.translation))]
        return {
            "files": len(paths),
            "folder": str(session.project.settings.targets.resolve()),
            "untranslated": sum(segment.translation is None for segment in segments),
            "wrong_tags": len(broken),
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


def _row(session: Session, segment: Segment) -> Json:
    names = ("number", "file", "source", "target", "status", "origin", "note", "comment")
    return {name: getattr(segment, name) for name in (*names, "alternative", "occurrences")} | {
        "version": version(segment),
        "problems": [{"kind": p.kind, "message": p.message} for p in session.problems(segment)],
    }


def _entry(entry: Entry) -> Json:
    return {name: getattr(entry, name) for name in ("id", "source", "target", "origin")}


def _revision_after(session: Session, earlier: int) -> int | None:
    latest = session.project.journal.revisions
    return latest if latest > earlier else None
