"""What confines this process on Linux, and cannot be given to a run. Each is a text that is only ever compared."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

assert sys.platform == "linux"

from termbus._traits import posix
from termbus._traits.linux.calls import read_small_file

_NAMESPACES = {
    "cgroup": "cgroup", "ipc": "IPC", "mnt": "mount", "net": "network", "pid": "PID", "time": "time", "user": "user",
    "uts": "UTS",
}  # fmt: skip
_SECCOMP_FIELD = re.compile(r"\nSeccomp(?:_filters)?:\t([1-9]\d*)")
# By hierarchy, of which the nameless one is version 2's. `pids.max` is left out, since systemd gives every unit one.
_CGROUP_LIMITS = {
    "": ("memory.max", "memory.high", "cpu.max", "io.max"),
    "memory": ("memory.limit_in_bytes",),
    "cpu": ("cpu.cfs_quota_us",),
    "cpu,cpuacct": ("cpu.cfs_quota_us",),
}
# Version 1 gives no limit on memory as a number just below 2**63.
_NO_LIMIT = re.compile(r"$|max|-1|9223372\d{12}")


@cache
def machine() -> str | None:
    with suppress(OSError):
        return read_small_file("/proc/sys/kernel/random/boot_id").strip()
    return posix.machine()


def read_confinement() -> dict[str, str]:
    """What does not confine it, or cannot be read, is left out."""
    found = posix.read_confinement()
    for name, read in _READERS.items():
        with suppress(OSError):
            if value := read():
                found[name] = value
    return found


def _root_folder() -> str:
    status = os.stat("/")
    return f"{status.st_dev}:{status.st_ino}"


def _security_label() -> str:
    label = read_small_file("/proc/thread-self/attr/current").replace("\0", "").strip()
    return "" if "unconfined" in label or label == "kernel" else label


def _limited_cgroups() -> str:
    """Under systemd nearly every process is in another cgroup than a worker, so only those with a limit count."""
    limited = []
    for line in read_small_file("/proc/self/cgroup").splitlines():
        _, hierarchy, path = line.split(":", 2)
        while hierarchy in _CGROUP_LIMITS and path.strip("/"):
            if any(_is_limit(f"/sys/fs/cgroup/{hierarchy}{path}/{name}") for name in _CGROUP_LIMITS[hierarchy]):
                limited.append(f"{hierarchy}:{path}")
                break
            path = os.path.dirname(path)
    return " ".join(limited)


def _is_limit(path: str) -> bool:
    with suppress(OSError):
        return not _NO_LIMIT.match(read_small_file(path))
    return False


_READERS: dict[str, Callable[[], str]] = {
    **{f"{name} namespace": partial(os.readlink, f"/proc/thread-self/ns/{file}") for file, name in _NAMESPACES.items()},
    "root folder": _root_folder,
    "seccomp filter": lambda: " ".join(_SECCOMP_FIELD.findall(read_small_file("/proc/thread-self/status"))),
    "security label": _security_label,
    "cgroup limits": _limited_cgroups,
}
