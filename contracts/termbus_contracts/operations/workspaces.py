"""Operations on workspaces, and on the long-running process that each may have."""

from msgspec import UNSET, Struct, UnsetType

from termbus_contracts.fields import Done, Id, Label, NonEmptyText, R, Record, Request
from termbus_contracts.runs import Run, RunSpec


class Workspace(Struct):
    id: str
    root: str
    process: Record | None = None
    """A RunSpec, without its `env`."""
    default: bool = False
    name: str = ""
    """For people to read. Requests use its `id`."""


class WorkspaceList(Struct):
    workspaces: list[Workspace]


class AddWorkspace(Request[Workspace]):
    """Make an existing folder a workspace. A folder that already is one gives that one."""

    op = "workspace_add"
    repeat = "safe"

    root: NonEmptyText
    id: Id | None = None
    process: RunSpec | None = None
    default: bool = False
    name: Label | None = None


class ListWorkspaces(Request[WorkspaceList]):
    """Every workspace, oldest first."""

    op = "workspace_list"
    repeat = "safe"


class AboutWorkspace(Request[R]):
    """A request that names one workspace."""

    id: Id


class GetWorkspace(AboutWorkspace[Workspace]):
    """One workspace."""

    op = "workspace_get"
    repeat = "safe"


class UpdateWorkspace(AboutWorkspace[Workspace]):
    """Set its process (null removes it; one without `env` keeps the stored `env`), its name, or the default."""

    op = "workspace_update"
    repeat = "safe"

    process: RunSpec | UnsetType | None = UNSET
    default: bool = False
    name: Label | None = None


class RemoveWorkspace(AboutWorkspace[Workspace]):
    """Stop its runs and forget it. Its folder is not touched."""

    op = "workspace_remove"
    duration = "unbounded"
    repeat = "safe"


class ProcessStatus(Struct):
    running: bool
    run: Run | None
    """The latest run of the process, live or ended."""


class GetProcess(AboutWorkspace[ProcessStatus]):
    """How the workspace's process is doing."""

    op = "process_status"
    repeat = "safe"


class StartProcess(AboutWorkspace[Run]):
    """Start the workspace's process, unless it is running."""

    op = "process_start"
    repeat = "safe"


class StopProcess(AboutWorkspace[Done]):
    """Stop the workspace's process, if it is running."""

    op = "process_stop"
    duration = "unbounded"
    repeat = "safe"


class RestartProcess(AboutWorkspace[Run]):
    """Stop the workspace's process if it is running, then start it."""

    op = "process_restart"
    duration = "unbounded"
    repeat = "with_key"
