"""The editor's calls that read and change segments."""

from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import BaseModel

from dragoman.editor.parameters import Field, Json, Open
from dragoman.editor.server import Text
from dragoman.editor.session import Session, version
from dragoman.project.segment import ConflictError, Segment, Status
from dragoman.project.selection import Selection

routes = APIRouter(prefix="/api")


class Edit(BaseModel):
    """Without `confirm`, the text is a draft. The rest says which segment the page means."""

    file: str
    source: str
    version: str
    text: Text | None = None
    note: Text | None = None
    confirm: bool = False
    only_here: bool = False
    ticket: str = ""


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
    with session.tickets.serving(edit.ticket), session.lock:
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
        return {"replaced": len(targets), "revision": session.revision_after(last_revision)}


def _row(session: Session, segment: Segment) -> Json:
    names = ("number", "file", "source", "target", "status", "origin", "note", "comment")
    return {name: getattr(segment, name) for name in (*names, "alternative", "occurrences")} | {
        "version": version(segment),
        "problems": [{"kind": p.kind, "message": p.message} for p in session.problems(segment)],
    }
