"""A file that is only ever added to: a JSON object for each event, under one naming the format.

It takes no lock. Each addition is one appending write, so processes can share a file. A line that
a crash or a full disk cut short does not count; the next writer ends it with the character CAN.
"""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO, Any

from dragoman.core.errors import DragomanError, unreadable
from dragoman.core.output import naming_failures
from dragoman.core.storage import Format

Event = dict[str, Any]

_CANCEL = b"\x18"


class EventLog:
    """A reader's place in the file. Not for two threads at once.

    `header` has further fields for the first line, which an existing file must agree with.
    """

    def __init__(self, path: Path, format: Format, header: Mapping[str, str] | None = None) -> None:
        self.path = path
        self._format = format
        self._header = dict(header or {})
        self._rewind()

    def _rewind(self) -> None:
        self._state: tuple[int, ...] = ()
        self._offset, self._line_number, self._last_line = 0, 1, b""
        self._has_header = False

    def read(
        self, apply: Callable[[Event], None], forget: Callable[[], None] = lambda: None
    ) -> None:
        """Apply the events not yet read. If the file was replaced, `forget` and start again."""
        try:
            status = self.path.stat()
            state = (status.st_ino, status.st_size, status.st_mtime_ns)
            if state == self._state:
                return
            with self.path.open("rb") as file:
                file.seek(self._offset - len(self._last_line))
                if file.read(len(self._last_line)) != self._last_line:
                    forget()
                    self._rewind()
                    file.seek(0)
                lines = file.readlines()
        except FileNotFoundError:
            if self._state:
                forget()
                self._rewind()
            return
        except OSError as error:
            raise unreadable(error, self.path) from None
        for line in lines:
            self._read_line(line, apply)
        self._state = state

    def append(self, events: Iterable[Event]) -> None:
        """Put events on disk. Call `read` before, and again after to take them in."""
        header = {"kind": self._format.kind, "version": self._format.version, **self._header}
        lines = [*([] if self._has_header else [header]), *events]
        data = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode()
        with naming_failures(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+b") as file:
                file.write(self._missing_end(file) + data)
                file.flush()
                os.fsync(file.fileno())

    def _missing_end(self, file: IO[bytes]) -> bytes:
        """What must end the last line. Since `read`, a failed write may have left part of one."""
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        if file.read(1) in b"\n":
            return b""
        return b"\n" if size == self._offset else _CANCEL + b"\n"

    def _read_line(self, line: bytes, apply: Callable[[Event], None]) -> None:
        try:
            if line.strip() and not line.rstrip().endswith(_CANCEL):
                self._take(json.loads(line), apply)
        except (ValueError, TypeError, LookupError, RecursionError):
            is_cut = not line.endswith(b"\n") and b"\r" not in line  # JSON escapes a CR
            if is_cut and (self._has_header or b'{"kind"'.startswith(line[:7])):
                return
            cause = "the line is damaged; delete it"
            if not self._has_header:
                cause = f"not a {self._format.kind} saved by Dragoman; check the path"
            raise DragomanError(cause, self.path, self._line_number) from None
        self._offset += len(line)
        self._line_number += line.endswith(b"\n")
        self._last_line = line

    def _take(self, event: Event, apply: Callable[[Event], None]) -> None:
        if not isinstance(event, dict):
            raise TypeError
        if self._has_header and "kind" not in event:
            apply(event)
            return
        self._format.check(event, self.path)
        for name, value in self._header.items():
            if event[name] != value:
                raise DragomanError(
                    f"its {name} are {event[name]}, not {value}; move it, or name another file",
                    self.path,
                )
        self._has_header = True
