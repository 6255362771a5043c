"""Finding out before the work, not after it, that a command's paths clash or lead nowhere."""

import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from dragoman.core.errors import DragomanError

_OUTPUTS = {"output", "save", "scores", "lexicon", "plot", "rejected"}  # in every command
_SENTENCES = {"pair"}  # either may be a dash
_FOLDERS = {"MODEL", "FOLDER"}  # their writers create them, and refuse what is in the way
_IN_PLACE = {"memory merge"}  # its result holds all that it read


def check_paths(context: Any) -> None:
    inputs, outputs = [], []
    for parameter in context.command.params:
        value = context.params.get(parameter.name)
        values = value if isinstance(value, list | tuple) else [value]
        paths = [str(each) for each in values if each and isinstance(each, str | Path)]
        if parameter.name not in _OUTPUTS | _SENTENCES:
            inputs += paths
        elif parameter.name in _OUTPUTS and parameter.metavar not in _FOLDERS:
            outputs += paths
    if inputs.count("-") > 1:
        raise DragomanError("standard input can be read only once; give the other as a file")
    in_place = context.command_path.partition(" ")[2] in _IN_PLACE
    _check_outputs(outputs, [] if in_place else inputs)


def _check_outputs(outputs: list[str], inputs: list[str]) -> None:
    read, written = set(map(_identity, filter(os.path.isfile, inputs))), set()
    for path in outputs:
        if _identity(path) in read:
            raise DragomanError("the output would replace an input; choose another name", path)
        if _identity(path) in written and not Path(path).is_char_device():
            name = "standard output" if path == "-" else path
            raise DragomanError("named for two outputs; give each a file of its own", name)
        if not Path(path).resolve().parent.is_dir():
            raise DragomanError("cannot write: there is no such folder; create it first", path)
        written.add(_identity(path))


def _identity(path: str) -> Hashable:
    """One file can have several spellings, as where names ignore letter case."""
    if path == "-" or not Path(path).exists():
        return Path(path).resolve()
    status = Path(path).stat()
    return status.st_dev, status.st_ino
