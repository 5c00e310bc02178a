"""Operations on stacks. A stack is the processes that a folder's files define, and the broker keeps them up."""

from typing import Annotated

from msgspec import Meta, Struct

from termbus_contracts.fields import Cells, EnvChanges, Label, R, Request
from termbus_contracts.operations.tasks import AboutFolder
from termbus_contracts.traits import HasTraits, trait_fields

PROCESS_STATES = ("blocked", "starting", "ready", "restarting", "scheduled", "exited", "failed", "stopped")
BEING_STOPPED = "it is being stopped"
"""The `message` of a process that keeps its state only until its tree is gone."""


class ProcessInfo(Struct, kw_only=True):
    name: str
    state: Annotated[str, Meta(examples=list(PROCESS_STATES))]
    run: str | None = None
    """The id of its latest run."""
    restarts: int = 0
    port: int | None = None
    message: str | None = None
    """What it waits for, or why it last ended."""


class StackStatus(Struct, kw_only=True):
    root: str
    processes: list[ProcessInfo]
    tasks: list[ProcessInfo] = []
    """The saved tasks that the processes need, and the background tasks that other tasks need."""
    up: bool = False
    """Whether any of them is running or is due to run."""
    persist: bool = False
    warnings: list[str] = []


class StackChange(StackStatus, kw_only=True):
    started: list[str] = []
    """The processes that this request started, or started again."""
    not_ready: list[str] = []
    """With `wait`: those that were asked for or needed, and that did not get ready. Each has its `message`."""


class AboutStack(AboutFolder[R], kw_only=True):
    search_up: bool = False
    """Take the stack from the nearest folder that has one, up to the repository's root."""


@trait_fields
class StackUp(AboutStack[StackChange], HasTraits, kw_only=True):
    """Start the stack's processes in order, and keep them up. For a stack that is up, change what its files changed."""

    op = "stack_up"
    duration = "unbounded"
    repeat = "with_key"

    names: list[Label] = []
    """Only these processes, and what they need."""
    env: EnvChanges = {}
    clear_env: bool = False
    cols: Cells = 80
    rows: Cells = 24
    auto_ports: bool = False
    """Give a Procfile's processes free ports, in place of foreman's."""
    reuse_last: bool = False
    """If it has been up before, take the environment, the size, `auto_ports` and the traits from its last `up`."""
    persist: bool = False
    """Bring it back whenever termbus starts, until it is taken down."""
    wait: bool = True
    """Answer once each is ready, or is not going to be."""
    origin: Label | None = None
    """That of the runs of each process that this starts."""


class StackDown(AboutStack[StackStatus], kw_only=True):
    """Stop processes, after those that need them, and answer when all are gone."""

    op = "stack_down"
    duration = "unbounded"
    repeat = "safe"

    names: list[Label] = []
    """Only these processes, and those that need them."""
    keep_dependants: bool = False
    """With `names`: leave those that need them as they are."""


class StackRestart(AboutStack[StackChange], kw_only=True):
    """Stop processes of a stack that is up, and start them again."""

    op = "stack_restart"
    duration = "unbounded"
    repeat = "with_key"

    names: Annotated[list[Label], Meta(min_length=1)]
    wait: bool = True


class GetStack(AboutStack[StackStatus], kw_only=True):
    """How a stack's processes are doing. Those of a stack that is not up are `stopped`."""

    op = "stack_status"
    repeat = "safe"


class StackList(Struct):
    stacks: list[StackStatus]


class ListStacks(Request[StackList]):
    """Every stack that has been brought up, and not taken down."""

    op = "stack_list"
    repeat = "safe"
