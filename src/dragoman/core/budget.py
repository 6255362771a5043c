"""How much memory a job may use."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from dragoman.core.errors import DragomanError

DEFAULT_SHARE = 0.75
_UNITS = {unit: 1 << 10 * power for power, unit in enumerate("KMGT", 1)}
_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:([KMGT])(?:I?B)?|(%))")
# For each version of Linux's control groups: its controller, its folder, and its file of the limit.
_CGROUPS = (("", "", "memory.max"), ("memory", "memory", "memory.limit_in_bytes"))


def memory_budget(memory: int | str | None = None) -> int:
    """The bytes asked for, else DRAGOMAN_MEMORY, else a share of what the machine has.

    >>> memory_budget("0.5G"), memory_budget(10**8)
    (536870912, 100000000)
    """
    asked = os.environ.get("DRAGOMAN_MEMORY") or None if memory is None else memory
    available = machine_memory()
    if asked is None:
        return int(DEFAULT_SHARE * available)
    if isinstance(asked, str) and (match := _SIZE.fullmatch(asked.strip().upper())):
        asked = int(float(match[1]) * (available / 100 if match[3] else _UNITS[match[2]]))
    if not isinstance(asked, int) or asked <= 0:
        raise DragomanError(
            f"{asked!r} is not an amount of memory; "
            "set --memory or DRAGOMAN_MEMORY to one such as 800M, 2G or 50%"
        )
    return min(asked, available)


def machine_memory(root: Path = Path("/")) -> int:
    """The machine's memory, or the lowest limit of the containers that this process is in."""
    import psutil  # not at the start of every command

    return min([psutil.virtual_memory().total, *_container_limits(root)])


def in_units(size: float) -> str:
    """Bytes as `--memory` takes them, rounded up.

    >>> in_units(3e8), in_units(2**31)
    ('287M', '2.0G')
    """
    if size < _UNITS["G"]:
        return f"{-(-size // _UNITS['M']):.0f}M"
    return f"{-(-10 * size // _UNITS['G']) / 10:.1f}G"


def _container_limits(root: Path) -> Iterator[int]:
    memberships = []
    with suppress(OSError):
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    for membership in memberships:
        _, controllers, name = membership.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        for controller, folder, file in _CGROUPS:
            if controller in controllers.split(","):
                for ancestor in (group, *group.parents):
                    with suppress(OSError, ValueError):  # not mounted here, or "max"
                        yield int((root / "sys/fs/cgroup" / folder / ancestor / file).read_text())
