"""A segment as it stands at one moment."""

from dataclasses import dataclass
from enum import StrEnum
from hashlib import blake2b

from dragoman.core.errors import DragomanError


class Status(StrEnum):
    UNTRANSLATED = "untranslated"
    DRAFT = "draft"
    TRANSLATED = "translated"


class ConflictError(DragomanError):
    """The segment changed after the caller last saw it."""


@dataclass(frozen=True)
class Segment:
    """`origin` says where its text is from.

    That is `project`, `auto`, `enforce` or `file` for a translation, and `typed`, `machine`,
    `memory` or `file` for a draft.
    """

    number: int  # from 1, through all the files
    file: str
    source: str
    translation: str | None  # confirmed; an empty one drops the sentence from the target
    draft: str | None
    origin: str
    note: str
    comment: str  # from the source file
    alternative: bool  # whether the translation is for this place only
    occurrences: int  # of its source in the project
    optional_tags: frozenset[str]  # that change no formatting

    @property
    def status(self) -> Status:
        if self.draft is not None:
            return Status.DRAFT
        return Status.UNTRANSLATED if self.translation is None else Status.TRANSLATED

    @property
    def target(self) -> str:
        """The text to edit: the draft, or else the translation."""
        return (self.translation or "") if self.draft is None else self.draft

    @property
    def version(self) -> str:
        """Changes with the source, the translation or the note."""
        state = repr((self.file, self.source, self.translation, self.note))
        return blake2b(state.encode(), digest_size=8).hexdigest()
