"""The limits that a container, a batch scheduler or systemd sets through Linux control groups.

A process is held to the limits of its own group and of every group above it. joblib reads only
the top one, and importing it would add a tenth of a second to every first call.
"""

import functools
import math
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")


@functools.cache
def cpu_quota() -> float:
    """How many cores' worth of time this process may use; infinite if there is no quota."""
    quotas = (
        _numbers(folder / "cpu.max")
        or _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        for folder in _groups("cpu")
    )
    return min((quota[0] / quota[1] for quota in quotas if len(quota) == 2), default=math.inf)


def memory_cap() -> float:
    """How many bytes this process may hold; infinite if there is no cap."""
    names = ("memory.max", "memory.limit_in_bytes")
    files = (folder / name for folder in _groups("memory") for name in names)
    return min((cap for file in files for cap in _numbers(file)), default=math.inf)


def _groups(controller: str) -> list[Path]:
    """The folders of this process's groups and their parents, in versions 2 and 1 of cgroups."""
    folders = [_MOUNT, _MOUNT / controller]
    for line in _read(_MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            top, group = _MOUNT / (controllers and controller), Path(path.lstrip("/"))
            folders += [top / part for part in (group, *group.parents)]
    return folders


def _numbers(file: Path) -> list[int]:
    """The limits in a file. "max" and -1 mean that there is none, and are left out."""
    return [int(word) for word in _read(file).split() if word.isdecimal()]


def _read(file: Path) -> str:
    try:
        return file.read_text(errors="surrogateescape")
    except OSError:
        return ""
