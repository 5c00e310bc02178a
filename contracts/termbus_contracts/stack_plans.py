"""What the broker asks workers about stacks: what the files define, whether a process is ready, and what changed.

The broker decides all else, and asks again when a worker has been replaced. Private.
"""

from typing import Any, Literal

from msgspec import Struct

from termbus_contracts.fields import Request
from termbus_contracts.operations.catalog import AboutRun
from termbus_contracts.runs import RunSpec
from termbus_contracts.workers import Folder, TaskFolder

TASK_PREFIX = "task:"
"""Starts the key of a saved task in a stack, since a task and a process can have the same name."""
PORT_VARIABLE = "TERMBUS_PORT_"
"""Starts the name of the variable that tells a whole stack the port of one process."""


class Probe(Struct, kw_only=True, omit_defaults=True):
    """How to tell that a process is ready. It has `http`, `output` or `command`, or else `port` alone."""

    port: int | None = None
    """The run's own tree must be listening on it."""
    http: str | None = None
    """A whole URL. With `port`, it is tried once the tree listens there."""
    output: str | None = None
    """A regular expression, for lines of its output without escape sequences."""
    command: list[str] | str | None = None
    """An argv or a shell line that must exit 0, in the run's folder and environment."""
    timeout: float = 60.0


class ProcessPlan(Struct, kw_only=True, omit_defaults=True):
    name: str
    kind: Literal["process", "task", "background"] = "process"
    """A `task` runs once and must succeed. A `background` task of tasks.json is a process that only tasks start."""
    spec: RunSpec
    """With its whole environment, ports included."""
    digest: str
    """Of all that the files say about it, so that it changes with them and not with the caller's environment."""
    needs: list[str] = []
    """Keys of other plans in the stack."""
    ready: Probe | None = None
    restart: Literal["on-failure", "always", "never"] = "on-failure"
    max_restarts: int | None = None
    port: int | None = None
    auto_port: bool = False
    needs_free_ports: list[int] = []
    """It is not started while another program listens on one of these."""
    watch: list[str] = []
    """Globs, relative to the stack's root."""
    schedule: str | None = None

    @property
    def key(self) -> str:
        return self.name if self.kind == "process" else TASK_PREFIX + self.name


class StackPlan(Struct):
    processes: list[ProcessPlan]
    """The processes in the order of their file, and the tasks that they need. There is no cycle."""
    warnings: list[str] = []


class FindStack(Request[Folder]):
    """The folder that has the stack's file. NOT_FOUND if there is none."""

    op = "find_stack"
    answered_by = "taskworker"
    repeat = "safe"

    place: TaskFolder
    search_up: bool = False


class PlanStack(Request[StackPlan]):
    """Everything in the stack of `place`. Any fault in it is INVALID, with its file and line."""

    op = "plan_stack"
    answered_by = "taskworker"
    repeat = "safe"

    place: TaskFolder
    env: dict[str, str | None] = {}
    clear_env: bool = False
    auto_ports: bool = False
    ports: dict[str, int] = {}
    """The automatic ports that processes already have, and keep."""
    taken_ports: list[int] = []
    """Those of other stacks, which nothing may be listening on yet."""
    background: list[str] = []
    """Keys of background tasks to add, with what they need. With any, the folder need not have processes."""


class Readiness(Struct):
    ready: bool
    message: str | None = None
    """Why not: the probe, its timeout and its last result. Null if the run ended first."""


class AwaitReady(AboutRun[Readiness]):
    """Answer once the run is ready, has ended, or has been running for the probe's `timeout`."""

    op = "await_ready"
    answered_by = "worker"
    duration = "unbounded"
    repeat = "safe"

    probe: Probe


class FileChanges(Struct):
    paths: dict[str, list[str]]
    """For each process that has changes, the first few paths, relative to the root. Empty if the wait ran out."""
    at: float
    """The next request's `since`."""


class AwaitChanges(Request[FileChanges]):
    """Answer after a burst of changes to watched files, or with none after some seconds.

    A worker watches a root from the first request until it has had none for a while. A new request for a root answers
    any that is still waiting. What has changed since `since` counts, also if nothing was watching then.
    """

    op = "await_changes"
    answered_by = "taskworker"
    duration = "unbounded"
    repeat = "safe"

    root: str
    globs: dict[str, list[str]]
    """By process."""
    since: float | None = None
    """By the worker's clock. Null for now, which is answered as soon as the watch is in place."""


STACK_OPERATIONS: dict[str, type[Request[Any]]] = {
    request.op: request for request in (FindStack, PlanStack, AwaitReady, AwaitChanges)
}
