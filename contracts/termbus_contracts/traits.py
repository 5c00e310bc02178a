"""The traits that a child inherits from its parent, other than its folder, its environment and its streams.

A run's parent is a worker, so a request has to carry them. One that is null is inherited from the worker.
"""

from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, cast

from msgspec import Meta, Struct, defstruct, structs

from termbus_contracts.fields import END, Label, NonEmptyText, OsText

# Linux sends up to 253 in one message.
MAX_PASSED_DESCRIPTORS = 250

LimitName = Literal[
    "as", "core", "cpu", "data", "fsize", "locks", "memlock", "msgqueue", "nice", "nofile", "nproc", "rss", "rtprio",
    "rttime", "sigpending", "stack",
]  # fmt: skip
SignalName = Literal[
    "SIGABRT", "SIGALRM", "SIGBUS", "SIGCHLD", "SIGCONT", "SIGEMT", "SIGFPE", "SIGHUP", "SIGILL", "SIGINFO", "SIGINT",
    "SIGIO", "SIGPIPE", "SIGPROF", "SIGPWR", "SIGQUIT", "SIGSEGV", "SIGSTKFLT", "SIGSYS", "SIGTERM", "SIGTRAP",
    "SIGTSTP", "SIGTTIN", "SIGTTOU", "SIGURG", "SIGUSR1", "SIGUSR2", "SIGVTALRM", "SIGWINCH", "SIGXCPU", "SIGXFSZ",
]  # fmt: skip
# What a terminal sends to its programs. A caller may ignore those of its own terminal, as under `nohup` or `&`.
TERMINAL_SIGNALS = frozenset({"SIGHUP", "SIGINT", "SIGQUIT", "SIGTSTP", "SIGTTIN", "SIGTTOU", "SIGWINCH"})

_Natural = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_Flags = Annotated[int, Meta(ge=0, lt=2**32 - 1)]
_PAIR = Meta(min_length=2, max_length=2)
_NODES = r"[0-9]{1,4}(,[0-9]{1,4})*"

Umask = Annotated[int, Meta(ge=0, le=0o777)] | Annotated[str, Meta(pattern=r"^0?[0-7]{1,3}" + END)]
LimitValue = _Natural | Literal["unlimited"]
Limit = LimitValue | Annotated[list[LimitValue], _PAIR]
# Real-time signals have no names of their own, and go by their numbers on Linux.
Signals = Annotated[list[SignalName | Annotated[int, Meta(ge=34, le=64)]], Meta(max_length=64)]
IoPriority = Annotated[str, Meta(pattern=r"^(none|idle|(best-effort|realtime)(:[0-7])?)" + END)]
Scheduler = Annotated[str, Meta(pattern=r"^(other|batch|idle|(fifo|rr):[1-9][0-9]?)" + END)]
Cpus = Literal["all"] | Annotated[list[Annotated[int, Meta(ge=0, lt=8192)]], Meta(min_length=1, max_length=8192)]
MemoryPolicy = Annotated[
    str,
    Meta(
        max_length=4096,
        pattern=rf"^(default|local|(bind|interleave|weighted-interleave|preferred|preferred-many):{_NODES}){END}",
    ),
]


class Capabilities(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Bit masks, as in /proc/PID/status. The kernel derives the permitted and effective sets from these at exec."""

    bounding: _Natural | None = None
    inheritable: _Natural | None = None
    ambient: _Natural | None = None
    securebits: _Flags | None = None


class Caller(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The process that asked for a run. Only a worker on the same machine makes use of it."""

    machine: Label
    confinement: Annotated[dict[Label, OsText], Meta(max_length=64)] = {}
    """What no worker can give a run, such as namespaces and groups. It warns of those that differ from its own."""
    descriptor_socket: NonEmptyText | None = None
    """A Unix socket that sends the worker open descriptors, with a JSON list of the numbers that they are to have."""


class Traits(Struct, kw_only=True, omit_defaults=True):
    umask: Umask | None = None
    """A number such as 0o077, or octal digits such as "077"."""
    rlimits: dict[LimitName, Limit] | None = None
    """Each is `[soft, hard]`, or one value for both, in the units of setrlimit(2)."""
    nice: Annotated[int, Meta(ge=-20, le=20)] | None = None
    """The value itself, and not an increment."""
    ionice: IoPriority | None = None
    cpu_affinity: Cpus | None = None
    scheduler: Scheduler | None = None
    uclamp: Annotated[list[Annotated[int, Meta(ge=0, le=1024)]], _PAIR] | None = None
    memory_policy: MemoryPolicy | None = None
    oom_score_adj: Annotated[int, Meta(ge=-1000, le=1000)] | None = None
    ignored_signals: Signals | None = None
    blocked_signals: Signals | None = None
    personality: _Flags | None = None
    no_new_privs: bool | None = None
    capabilities: Capabilities | None = None
    timer_slack_ns: Annotated[int, Meta(ge=1, le=2**53)] | None = None
    coredump_filter: _Flags | None = None
    thp_disable: bool | None = None
    caller: Caller | None = None


TRAITS = Traits.__struct_fields__
_values = attrgetter(*TRAITS)

if TYPE_CHECKING:
    HasTraits = Traits
else:

    class HasTraits:
        """The base of a struct with `@trait_fields`. It is how type checkers learn of those fields."""

        __slots__ = ()


S = TypeVar("S", bound=HasTraits)


def trait_fields(struct: type[S]) -> type[S]:
    """Add the fields of `Traits` to a struct, after its own.

    Inheriting them would put them first, and a public struct keeps the order of its fields.
    """
    fields = [(name, shape, None) for name, shape in Traits.__annotations__.items()]
    namespace = {"__doc__": struct.__doc__}
    extended = defstruct(
        struct.__name__, fields, bases=(struct,), module=struct.__module__, namespace=namespace, kw_only=True
    )
    return cast(type[S], extended)


def traits_of(source: HasTraits) -> Traits:
    return Traits(**dict(zip(TRAITS, _values(source), strict=True)))


def missing_traits(target: HasTraits, source: HasTraits) -> dict[str, Any]:
    """The fields to change in `target`, so that it has those traits of `source` that it does not set itself."""
    pairs = zip(TRAITS, _values(target), _values(source), strict=True)
    changes = {name: default for name, own, default in pairs if own is None and default is not None}
    if target.rlimits is not None and source.rlimits:
        changes["rlimits"] = source.rlimits | target.rlimits
    return changes


def with_traits(target: S, source: HasTraits) -> S:
    """A copy of `target`, with the traits of `source` wherever it sets none. Each of the `rlimits` counts by itself."""
    return structs.replace(target, **missing_traits(target, source))


def heeding_terminal_signals(traits: S) -> S:
    """A copy that ignores and blocks none of a terminal's signals, so that Ctrl+C works in a new one."""
    masks = {"ignored_signals": traits.ignored_signals, "blocked_signals": traits.blocked_signals}
    return structs.replace(
        traits, **{name: [it for it in mask if it not in TERMINAL_SIGNALS] for name, mask in masks.items() if mask}
    )


def soft_and_hard(limit: Limit) -> tuple[LimitValue, LimitValue]:
    return (limit[0], limit[1]) if isinstance(limit, list) else (limit, limit)


def trait_contradiction(traits: HasTraits) -> str | None:
    """Why these values cannot go together, if they cannot."""
    for name, limit in (traits.rlimits or {}).items():
        if isinstance(limit, list) and limit[1] != "unlimited" and (limit[0] == "unlimited" or limit[0] > limit[1]):
            return f"`rlimits.{name}` is [soft, hard], and its soft limit is above its hard one"
    if traits.uclamp and traits.uclamp[0] > traits.uclamp[1]:
        return "`uclamp` is [min, max], and its minimum is above its maximum"
    return None
