"""How a command is to be run."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from termbus_contracts.fields import Signal
from termbus_contracts.themes import ThemeName
from termbus_contracts.traits import LimitName, SignalName

Word = str | os.PathLike[str]
Argv = Sequence[Word]
_LimitValue = int | Literal["unlimited"]


class RunOptions(TypedDict, total=False):
    """The keyword arguments of every call that starts a run. None counts as leaving one out."""

    shell: str | None
    """One line for the system shell, in place of an argv."""
    profile: str | None
    kind: Literal["task", "terminal"]
    pty: bool | None
    id: str | None
    name: str | None
    workspace: str | None
    cwd: Word | None
    """The caller's folder by default. With a `workspace`, it is that one's root, and is relative to that."""
    env: Mapping[str, Word | None] | None
    """Laid over the caller's environment. None removes a name."""
    clear_env: bool
    """Start from no variables, instead of from the caller's."""
    worker_env: bool
    """Start from the worker's variables, less its secrets, instead of from the caller's."""
    path: Argv
    pass_env: Sequence[str]
    cols: int | None
    rows: int | None
    theme: ThemeName
    stdin: Literal["none", "pipe"]
    stderr: Literal["separate", "stdout"]
    """With `stdout`, both streams are one pipe, so their order is exact. `fail_on` then searches all of it."""
    tty_socket: Word | None
    """For a run on pipes: a Unix socket that is sent the master of the run's controlling terminal."""
    tty_stdin: bool
    """With `tty_socket` and a stdin pipe: that terminal is its stdin."""
    group: str | None
    if_busy: Literal["queue", "refuse"]
    priority: int | None
    """Of the runs that are queued in its group, the higher goes first. 0 by default."""
    after: Sequence[str]
    retries: int | None
    """How many more tries it gets after a failure or a timeout. `timeout` is then for each try."""
    timeout: float | None
    stop_signals: Sequence[Signal]
    grace: float | None
    on_stop: Argv | str | None
    fail_on: Sequence[str]
    recording: bool
    records_from_output: bool
    detached: bool
    elevate: bool
    worker: str | None
    origin: str | None
    """A word for what starts it, which becomes `Run.origin`."""
    pass_fds: Sequence[int]
    """Open descriptors of the caller's, which the command gets under the same numbers."""
    umask: int | str | None
    """As 0o077 or "077". This and all below are the caller's own by default: see docs/inheritance.md."""
    rlimits: Mapping[LimitName, _LimitValue | Sequence[_LimitValue]] | None
    """Laid over the caller's limits. Each is `(soft, hard)`, or one value for both."""
    nice: int | None
    ionice: str | None
    cpu_affinity: Sequence[int] | Literal["all"] | None
    scheduler: str | None
    uclamp: Sequence[int] | None
    memory_policy: str | None
    oom_score_adj: int | None
    ignored_signals: Sequence[SignalName | int] | None
    blocked_signals: Sequence[SignalName | int] | None
    personality: int | None
    no_new_privs: bool | None
    capabilities: Mapping[Literal["bounding", "inheritable", "ambient", "securebits"], int] | None
    timer_slack_ns: int | None
    coredump_filter: int | None
    thp_disable: bool | None
