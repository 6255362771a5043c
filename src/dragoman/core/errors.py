"""The one error that users are meant to see."""

from os import PathLike


class DragomanError(Exception):
    """Something the user can put right. The message gives the cause, then the remedy.

    >>> print(DragomanError("no tab; put one between the sides", "pairs.tsv", 3))
    pairs.tsv, line 3: no tab; put one between the sides
    """

    def __init__(
        self, message: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        super().__init__(message, path, line)
        self.message = message
        self.path = path
        self.line = line

    def __str__(self) -> str:
        place = []
        if self.path is not None:
            place.append("standard input" if str(self.path) == "-" else str(self.path))
        if self.line is not None:
            place.append(f"line {self.line}")
        return f"{', '.join(place)}: {self.message}" if place else self.message


def unreadable(
    error: OSError, path: str | PathLike[str], remedy: str = "check the path"
) -> DragomanError:
    return DragomanError(f"cannot read: {error.strerror}; {remedy}", path)
