"""OmegaT's lock: an exclusive lock of the operating system on `omegat.project`."""

import sys
import threading
from pathlib import Path
from typing import IO
from weakref import WeakValueDictionary

from dragoman.core.errors import DragomanError

if sys.platform == "win32":
    import msvcrt

    def _lock(file: IO[bytes]) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _lock(file: IO[bytes]) -> None:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


# POSIX drops a lock when the process closes any descriptor of the file, so it is opened only once.
_held: WeakValueDictionary[Path, "SettingsFile"] = WeakValueDictionary()
_opening = threading.Lock()


class SettingsFile:
    """The file's contents and, unless only reading, its lock until `close` or the process ends."""

    data: bytes

    def __init__(self, path: Path, read_only: bool) -> None:
        self._key = path.resolve()
        self._file: IO[bytes] | None = None
        with _opening:
            holder = _held.get(self._key)
            if holder and not read_only:
                raise _in_use(path)
            try:
                if read_only:
                    self.data = holder.data if holder else path.read_bytes()
                    return
                file = path.open("r+b")
            except (FileNotFoundError, NotADirectoryError):
                raise DragomanError(
                    f"not a project: it has no {path.name}; make one with: dragoman project new",
                    path.parent,
                ) from None
            except OSError as error:
                raise DragomanError(f"cannot open: {error.strerror}; check it", path) from None
            try:
                _lock(file)
            except OSError:
                file.close()
                raise _in_use(path) from None
            self._file, self.data, _held[self._key] = file, file.read(), self

    @property
    def is_locked(self) -> bool:
        return self._file is not None

    def close(self) -> None:
        with _opening:
            if self._file is not None:
                self._file.close()
                self._file = None
                del _held[self._key]


def _in_use(path: Path) -> DragomanError:
    return DragomanError("the project is open in OmegaT or Dragoman; close it there", path.parent)
