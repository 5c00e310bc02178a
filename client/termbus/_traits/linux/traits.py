"""The traits that Linux adds to those of POSIX. Many belong to a thread, and are those of the one that calls."""

import os
import re
import resource
import struct
import sys
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from typing import Any

assert sys.platform == "linux"

from termbus._traits import posix
from termbus._traits.linux.calls import buffer, call, prctl, read_small_file
from termbus._traits.run_limit import LOWEST_MARK, RLIMIT_LOCKS

_LINUX_LIMITS = {
    "locks": RLIMIT_LOCKS,
    "msgqueue": resource.RLIMIT_MSGQUEUE,
    "nice": resource.RLIMIT_NICE,
    "rtprio": resource.RLIMIT_RTPRIO,
    "rttime": resource.RLIMIT_RTTIME,
    "sigpending": resource.RLIMIT_SIGPENDING,
}
_LIMITS = posix.LIMITS | _LINUX_LIMITS
_STATUS_FIELD = re.compile(r"\n(Umask|SigBlk|SigIgn|CapInh|CapBnd|CapAmb|NoNewPrivs):\t(\w+)")

_PR_CAPBSET_DROP, _PR_GET_SECUREBITS, _PR_SET_SECUREBITS = 24, 27, 28
_PR_SET_TIMERSLACK, _PR_GET_TIMERSLACK, _PR_SET_NO_NEW_PRIVS = 29, 30, 38
_PR_SET_THP_DISABLE, _PR_GET_THP_DISABLE = 41, 42
_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, _PR_CAP_AMBIENT_CLEAR_ALL = 47, 2, 4
_QUERY_PERSONALITY = 0xFFFFFFFF

_IO_CLASSES = ("none", "realtime", "best-effort", "idle")
_IO_CLASS_SHIFT, _IO_LEVEL_MASK, _IO_DEFAULT_LEVEL, _IOPRIO_WHO_PROCESS = 13, 7, 4, 1

_POLICIES = {
    "other": os.SCHED_OTHER,
    "batch": os.SCHED_BATCH,
    "idle": os.SCHED_IDLE,
    "fifo": os.SCHED_FIFO,
    "rr": os.SCHED_RR,
}
_POLICY_NAMES = {number: name for name, number in _POLICIES.items()}
_MAX_CPUS = 8192
# Of `struct sched_attr`: its size, its flags, and the two clamps.
_SCHED_ATTR = struct.Struct("=I4xQ32xII")
_KEEP_POLICY_AND_PARAMETERS, _SET_BOTH_CLAMPS = 0x18, 0x60

_MEMORY_MODES = ("default", "preferred", "bind", "interleave", "local", "preferred-many", "weighted-interleave")
_MEMORY_MODE_MASK, _MAX_NODES = 0xFF, 1024

# Version 3 of capget(2), for this thread. Its data is the effective, permitted and inheritable sets, in two halves.
_CAPABILITY_HEADER = struct.pack("=Ii", 0x20080522, 0)
_CAPABILITY_DATA = struct.Struct("=6I")


def read_traits() -> dict[str, Any]:
    """A trait that the kernel lacks, or that a sandbox hides, is None or is left out."""
    traits = _attempt(_read_status) or posix.read_traits()
    traits["rlimits"] = limits = posix.read_limits(_LIMITS)
    if not 0 <= resource.getrlimit(RLIMIT_LOCKS)[0] < LOWEST_MARK:
        # Nobody has set it: it is unlimited, or it is the mark of the run that this process is in.
        del limits["locks"]
    traits["nice"] = os.getpriority(os.PRIO_PROCESS, 0)
    for name, read in _READERS.items():
        traits[name] = _attempt(read)
    if (policy := _attempt(partial(os.sched_getscheduler, 0))) and policy & os.SCHED_RESET_ON_FORK:
        # As after a fork under `chrt --reset-on-fork`.
        kept = traits["scheduler"] if traits["scheduler"] in ("batch", "idle") else "other"
        traits.update(scheduler=kept, nice=max(traits["nice"], 0), uclamp=None)
    return traits


def _attempt(read: Callable[[], Any]) -> Any:
    try:
        return read()
    except (OSError, LookupError, ValueError):
        return None


def _read_status() -> dict[str, Any]:
    text = read_small_file("/proc/thread-self/status")
    # The counters before, between and after these two parts differ at each read.
    umask, rest = text[text.index("\nUmask:") : text.index("\nState:")], text[text.index("\nSigBlk:") :]
    return _parse_status(umask + rest.partition("\nCpus_allowed:")[0], prctl(_PR_GET_SECUREBITS)).copy()


@lru_cache(maxsize=1)
def _parse_status(text: str, securebits: int) -> dict[str, Any]:
    status = dict(_STATUS_FIELD.findall(text))
    return {
        "umask": int(status["Umask"], 8),
        "ignored_signals": posix.signal_names(_bits(int(status["SigIgn"], 16) << 1)),
        "blocked_signals": posix.signal_names(_bits(int(status["SigBlk"], 16) << 1)),
        "no_new_privs": status["NoNewPrivs"] == "1",
        "capabilities": {
            "bounding": int(status["CapBnd"], 16),
            "inheritable": int(status["CapInh"], 16),
            "ambient": int(status["CapAmb"], 16),
            "securebits": securebits,
        },
    }


def _bits(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]


def _listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, sorted(numbers)))


def _read_ionice() -> str:
    value = call("ioprio_get", _IOPRIO_WHO_PROCESS, 0)
    name = _IO_CLASSES[value >> _IO_CLASS_SHIFT]
    return name if name in ("none", "idle") else f"{name}:{value & _IO_LEVEL_MASK}"


def _set_ionice(value: str) -> None:
    name, _, level = value.partition(":")
    default = 0 if name in ("none", "idle") else _IO_DEFAULT_LEVEL
    call("ioprio_set", _IOPRIO_WHO_PROCESS, 0, _IO_CLASSES.index(name) << _IO_CLASS_SHIFT | int(level or default))


_cpu_count = cache(os.cpu_count)


def _read_cpus() -> str | list[int]:
    """Not a list where there is no restriction, since that would be one on a worker with more CPUs."""
    cpus = os.sched_getaffinity(0)
    return "all" if len(cpus) == _cpu_count() else sorted(cpus)


def _set_cpus(cpus: str | list[int]) -> None:
    os.sched_setaffinity(0, range(_MAX_CPUS) if isinstance(cpus, str) else cpus)
    if isinstance(cpus, list) and (granted := os.sched_getaffinity(0)) != set(cpus):
        raise ValueError(f"of those, the worker may use only {_listed(granted)}")


def _read_scheduler() -> str:
    name = _POLICY_NAMES[os.sched_getscheduler(0) & ~os.SCHED_RESET_ON_FORK]
    return f"{name}:{os.sched_getparam(0).sched_priority}" if name in ("fifo", "rr") else name


def _set_scheduler(value: str) -> None:
    name, _, priority = value.partition(":")
    os.sched_setscheduler(0, _POLICIES[name], os.sched_param(int(priority or 0)))


@cache
def _has_uclamp() -> bool:
    """A kernel without it reports both clamps as zero, which is also a valid setting."""
    return os.path.exists("/proc/sys/kernel/sched_util_clamp_max")


def _read_uclamp() -> list[int] | None:
    if not _has_uclamp():
        return None
    call("sched_getattr", 0, attributes := buffer(bytes(_SCHED_ATTR.size)), _SCHED_ATTR.size, 0)
    return list(_SCHED_ATTR.unpack(attributes.raw)[2:])


def _set_uclamp(clamps: list[int]) -> None:
    # The kernel checks the policy and the priority even when it is told to keep them.
    call("sched_getattr", 0, attributes := buffer(bytes(_SCHED_ATTR.size)), _SCHED_ATTR.size, 0)
    struct.pack_into("=Q", attributes, 8, _KEEP_POLICY_AND_PARAMETERS | _SET_BOTH_CLAMPS)
    struct.pack_into("=II", attributes, _SCHED_ATTR.size - 8, *clamps)
    call("sched_setattr", 0, attributes, 0)


def _read_memory_policy() -> str:
    call("get_mempolicy", mode := buffer(bytes(4)), mask := buffer(bytes(_MAX_NODES // 8)), _MAX_NODES, 0, 0)
    name = _MEMORY_MODES[int.from_bytes(mode.raw, "little") & _MEMORY_MODE_MASK]
    if nodes := _bits(int.from_bytes(mask.raw, "little")):
        return f"{name}:{_listed(nodes)}"
    return "default" if name == "default" else "local"


def _set_memory_policy(value: str) -> None:
    name, _, nodes = value.partition(":")
    mask = sum({1 << int(node) for node in nodes.split(",") if node})
    size = mask.bit_length() // 64 * 8 + 8
    # The kernel reads one bit fewer than it is told.
    call("set_mempolicy", _MEMORY_MODES.index(name), buffer(mask.to_bytes(size, "little")), size * 8 + 1)


def _write_own(name: str, value: int) -> None:
    with open(f"/proc/self/{name}", "wb", buffering=0) as file:
        file.write(b"%d" % value)


def _set_oom_score_adj(value: int) -> None:
    try:
        _write_own("oom_score_adj", value)
    except PermissionError:
        # systemd holds every service of a user above zero. A caller at zero has asked for nothing, and is not warned.
        if value:
            raise


def _set_no_new_privs(wanted: bool) -> None:
    if wanted:
        prctl(_PR_SET_NO_NEW_PRIVS, 1)
    elif _read_status()["no_new_privs"]:
        raise ValueError("the worker has it, and it cannot be cleared")


def _set_inheritable(mask: int) -> None:
    call("capget", header := buffer(_CAPABILITY_HEADER), data := buffer(bytes(_CAPABILITY_DATA.size)))
    sets = list(_CAPABILITY_DATA.unpack(data.raw))
    sets[5], sets[2] = divmod(mask, 1 << 32)
    call("capset", header, buffer(_CAPABILITY_DATA.pack(*sets)))


def _set_ambient(mask: int) -> None:
    prctl(_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_CLEAR_ALL)
    for capability in _bits(mask):
        prctl(_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, capability)


def _set_bounding(mask: int) -> None:
    present = _read_status()["capabilities"]["bounding"]
    for capability in _bits(present & ~mask):
        prctl(_PR_CAPBSET_DROP, capability)
    if mask & ~present:
        raise ValueError("the worker lacks some of those")


_READERS: dict[str, Callable[[], Any]] = {
    "ionice": _read_ionice,
    "cpu_affinity": _read_cpus,
    "scheduler": _read_scheduler,
    "uclamp": _read_uclamp,
    "memory_policy": _read_memory_policy,
    "oom_score_adj": lambda: int(read_small_file("/proc/self/oom_score_adj")),
    "personality": lambda: call("personality", _QUERY_PERSONALITY),
    # It is zero under a real-time policy. The C library's `int` cannot hold one of more than two seconds.
    "timer_slack_ns": lambda: max(prctl(_PR_GET_TIMERSLACK), 0) or None,
    "coredump_filter": lambda: int(read_small_file("/proc/self/coredump_filter"), 16),
    "thp_disable": lambda: bool(prctl(_PR_GET_THP_DISABLE)),
}

SETTERS: dict[str, Callable[[Any], object]] = {
    "ionice": _set_ionice,
    "cpu_affinity": _set_cpus,
    "scheduler": _set_scheduler,
    "uclamp": _set_uclamp,
    "memory_policy": _set_memory_policy,
    "oom_score_adj": _set_oom_score_adj,
    "personality": partial(call, "personality"),
    "timer_slack_ns": partial(prctl, _PR_SET_TIMERSLACK),
    "coredump_filter": partial(_write_own, "coredump_filter"),
    "thp_disable": partial(prctl, _PR_SET_THP_DISABLE),
    "no_new_privs": _set_no_new_privs,
    # An ambient capability must be inheritable, and one can be made inheritable only while it is in the bounding set.
    "capabilities.inheritable": _set_inheritable,
    "capabilities.ambient": _set_ambient,
    "capabilities.bounding": _set_bounding,
    "capabilities.securebits": partial(prctl, _PR_SET_SECUREBITS),
    **posix.SETTERS,
    **{f"rlimits.{name}": partial(posix.set_limit, number) for name, number in _LINUX_LIMITS.items()},
}
