"""Files that hold one item for each sentence."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from dragoman.core.errors import DragomanError
from dragoman.core.paths import StrPath

Item = TypeVar("Item")


def same_length(
    files: Mapping[str, list[Item]], has_text: Callable[[Item], object]
) -> dict[str, list[Item]]:
    """The items of each file, as many in all. Surplus blank ones at the end do not count."""
    shortest = min(files, key=lambda path: len(files[path]))
    count = len(files[shortest])
    if count == 0:
        raise DragomanError("there is no text; give one sentence on each line", shortest)
    for path, items in files.items():
        if any(map(has_text, items[count:])):
            raise unequal_lengths(shortest, count, path, len(items))
    return {path: items[:count] for path, items in files.items()}


def unequal_lengths(path: StrPath, lines: int, other: StrPath, other_lines: int) -> DragomanError:
    return DragomanError(
        f"{lines:,} line{'' if lines == 1 else 's'}, but {other} has {other_lines:,}; "
        "every file needs one line for each sentence, in the same order",
        path,
    )
