"""The editor's calls for what stands beside a segment: matches, terms and suggestions."""

from contextlib import suppress
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Body

from dragoman.core.errors import DragomanError
from dragoman.editor.parameters import Field, Json, Open
from dragoman.editor.server import Text
from dragoman.project.segment import ConflictError

routes = APIRouter(prefix="/api")


@routes.get("/segments/{number}/references")
def references(session: Open, number: int, after: str = "") -> Json:
    """`matches` is null until the memory has been read. `after` is the ticket of an edit."""
    session.tickets.wait_for(after)
    session.wake()
    terms = [found.term._asdict() | {"span": found.span} for found in session.project.terms(number)]
    if not session.memory_ready:
        return {"terms": terms, "matches": None}
    matches = [
        match.as_dict() | {"id": match.entry.id} for match in session.project.matches(number)
    ]
    return {"terms": terms, "matches": matches}


@routes.get("/segments/{number}/suggestion")
def suggestion(session: Open, number: int, after: str = "") -> Json:
    session.tickets.wait_for(after)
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
        {name: getattr(hit.entry, name) for name in ("id", "source", "target", "origin")}
        | {"source_spans": hit.source_spans, "target_spans": hit.target_spans}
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
        return {"revision": session.revision_after(last_revision)}


@routes.post("/terms")
def add_term(session: Open, source: Field, target: Field, comment: Field = "") -> Json:
    with session.lock:
        session.project.add_term(source, target, comment)
        session.changed(range(1, len(session.segments) + 1))  # their checks may have
    return {}
