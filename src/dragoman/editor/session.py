"""An open project as the pages see it: what has changed, what is loaded and what is running."""

import gc
import secrets
import threading
from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dragoman.core.errors import DragomanError
from dragoman.editor.jobs import Jobs, explained, in_background
from dragoman.editor.tickets import Tickets
from dragoman.project.checks import Problem, problems_of
from dragoman.project.project import Project
from dragoman.project.segment import Segment, Status
from dragoman.project.selection import Selection

if TYPE_CHECKING:
    from dragoman.project.assistant import Assistant
    from dragoman.translator.translator import Translator


def digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=8).hexdigest()


def version(segment: Segment) -> str:
    """With the draft, so that two tabs cannot overwrite each other's typing either."""
    return digest(segment.version, segment.draft)


class Session:
    """Hold `lock` around a change to the project and the call of `changed` that follows it."""

    def __init__(self, project: Project, model: Path | None = None) -> None:
        self.project = project
        self.lock = threading.RLock()
        self.jobs = Jobs()
        self.tickets = Tickets()
        self.assistant: Assistant | None = None
        self.memory_ready = False
        if model is None and project.model_folder.exists():
            model = project.model_folder
        self._model = model
        self._model_error = ""
        self._warming = threading.Lock()
        self._woken = False
        self._clock = 0
        _ = project.glossary  # every row needs it, so a damaged one is reported now
        self._read_segments()

    def wake(self) -> None:
        """Load the model and the memory, if that has not begun. It slows what runs beside it."""
        with self.lock:
            if not self._woken:
                self._woken = True
                in_background(self._warm_up)

    def reloaded(self) -> None:
        """Call it when the project has read its files again."""
        with self.lock:
            self._read_segments()
            self.memory_ready = self._woken = False

    def changed(self, numbers: Iterable[int]) -> None:
        with self.lock:
            self._clock += 1
            sources = set()
            for new in map(self.project.segment, numbers):
                old, self.segments[new.number - 1] = self.segments[new.number - 1], new
                self._counts[old.file, old.status] -= 1
                self._counts[new.file, new.status] += 1
                self._changed_at[new.number] = self._clock
                if old.translation != new.translation:
                    sources.add(new.source)
            if sources and self.assistant:
                self.assistant.catch_up(sources)

    def state(self, since: int) -> dict[str, Any]:
        """`changed` lists the segments that changed after `clock` read `since`."""
        with self.lock:
            files: list[dict[str, Any]] = []
            first = 1
            for file in self.project.files:
                total = sum(self._counts[file.name, status] for status in Status)
                done = self._counts[file.name, Status.TRANSLATED]
                files.append(
                    {"name": file.name, "first": first, "total": total, "translated": done}
                )
                first += total
            waiting = "failed" if self._model_error else "loading" if self._model else "none"
            return {
                "id": digest(self.project.settings.folder.resolve()),
                "name": self.project.name,
                "languages": self.project.languages,
                "files": files,
                "total": len(self.segments),
                "translated": sum(file["translated"] for file in files),
                "numbering": self._numbering,
                "clock": self._clock,
                "changed": [number for number, at in self._changed_at.items() if at > since],
                "memory_ready": self.memory_ready,
                "model": "ready" if self.assistant else waiting,
                "model_error": self._model_error,
                "job": self.jobs.progress,
                "outcome": self.jobs.outcome,
            }

    def revision_after(self, earlier: int) -> int | None:
        """The latest step of history, if there has been one since."""
        latest = self.project.journal.revisions
        return latest if latest > earlier else None

    def select(self, selection: Selection) -> list[Segment]:
        return selection.of(self.segments, lambda segment: bool(self.problems(segment)))

    def problems(self, segment: Segment) -> list[Problem]:
        if segment.status == Status.UNTRANSLATED:
            return []
        if segment.alternative:  # only these differ from their repetitions
            return self.project.check(segment.number)
        return list(problems_of(segment, segment.target, self.project.glossary))

    @property
    def translator(self) -> "Translator | None":
        return self.assistant.translator if self.assistant else None

    def require_assistant(self) -> "Assistant":
        if self.assistant is None:
            raise DragomanError("there is no model yet; train one, or wait for it to load")
        return self.assistant

    def train(self) -> str:
        self.project.train()
        with self._warming:
            self._load_model(self.project.model_folder)
        return "The model is trained."

    def pretranslate(self) -> str:
        with self._warming:
            translator = self.assistant.untaught if self.assistant else None
        made = self.project.pretranslate(translator, again=True)
        with self.lock:
            self.changed([s.number for s, old in zip(self.project, self.segments) if s != old])
        return f"Drafts: {made['memory']:,} from the memory, {made['machine']:,} by machine."

    def _read_segments(self) -> None:
        self.segments = list(self.project)
        self._counts = Counter((segment.file, segment.status) for segment in self.segments)
        self._changed_at: dict[int, int] = {}
        self._numbering = secrets.token_hex(8)

    def _warm_up(self) -> None:
        with self._warming:
            if self._model and not self.assistant:
                try:
                    self._load_model(self._model)
                except Exception as error:
                    self._model_error = explained(error)
            numbering = self._numbering
            self.project.memory.matches("a first search builds the index")
            with self.lock:
                self.project.store.prepare()
                self.memory_ready = numbering == self._numbering
            gc.freeze()  # or each full collection would walk the whole memory, and stall a request

    def _load_model(self, folder: Path) -> None:
        from dragoman.project.assistant import Assistant  # loads Numba
        from dragoman.translator.translator import load

        assistant = Assistant(self.project, load(folder))
        for segment in self.segments[:1]:
            assistant.warm_up(segment)
        with self.lock:
            assistant.catch_up()
            self.assistant, self._model_error = assistant, ""
