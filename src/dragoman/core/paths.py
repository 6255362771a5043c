"""What is known of a file from its path. Light enough for `--help` to import."""

from os import PathLike
from typing import TypeAlias

StrPath: TypeAlias = str | PathLike[str]


def is_gzipped(path: StrPath) -> bool:
    return str(path).lower().endswith(".gz")
