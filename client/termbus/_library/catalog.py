"""Operations that need no handle."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from termbus._library.link import Link
from termbus._library.opening import open_default
from termbus._library.port import Port
from termbus._library.specs import absolute, folder
from termbus.options import Word
from termbus_contracts.events import Activity
from termbus_contracts.fields import Signal
from termbus_contracts.operations.catalog import Get, ListActivity, ListRuns, Remove, Stop, Wait
from termbus_contracts.operations.process import Kill, NamedProcess
from termbus_contracts.operations.tasks import ListProfiles, ListTasks, ProfileInfo, TaskList
from termbus_contracts.operations.workspaces import AddWorkspace, ListWorkspaces, RemoveWorkspace, Workspace
from termbus_contracts.runs import Run

Status = Literal["queued", "running", "succeeded", "failed", "stopped", "lost", "skipped"]

# The most that one request may ask for.
PAGE = 1000


async def get(port: Port, id: str) -> Run:
    """The run as it is now."""
    return await port.call(Get(id))


async def handle(port: Port, id: str) -> Link:
    """The handle of a run that anyone started."""
    return Link(port, await get(port, id))


async def runs(
    port: Port,
    *,
    status: Status | Sequence[Status] = (),
    kind: Literal["task", "terminal"] | None = None,
    workspace: str | None = None,
    group: str | None = None,
    search: str | None = None,
    limit: int | None = 100,
) -> list[Run]:
    """Runs, newest first. With `limit=None`, all that match."""
    request = ListRuns([status] if isinstance(status, str) else list(status), kind, workspace, group, search=search)
    found: list[Run] = []
    while limit is None or len(found) < limit:
        request.limit = PAGE if limit is None else min(limit - len(found), PAGE)
        page = await port.call(request)
        found += page.runs
        if page.cursor is None:
            break
        request.cursor = page.cursor
    return found


async def wait(port: Port, id: str, timeout: float | None = None) -> Run:
    """The run, once it has ended. Past `timeout` this raises TIMEOUT, and the run goes on."""
    return await port.call(Wait(id, timeout))


async def stop(port: Port, id: str, first_signal: Signal | None = None) -> Run:
    """End a run by its ladder of signals, and return once its whole tree is gone."""
    return await port.call(Stop(id, first_signal))


async def kill(port: Port, id: str) -> Run:
    """End a run's whole tree at once, with no chance to clean up."""
    return await stop(port, id, "SIGKILL")


async def kill_named(
    port: Port, name: Word, *, everywhere: bool = False, list_only: bool = False
) -> list[NamedProcess]:
    """Kill the processes whose program has exactly this name or path: among the runs, or `everywhere`."""
    program = name if isinstance(name, str) and "/" not in name and "\\" not in name else absolute(name)
    return (await port.call(Kill(program, everywhere, list_only))).processes


async def remove(port: Port, id: str, *, force: bool = False) -> Run:
    """Forget a run and delete its output. A live run is refused, unless `force` stops it first."""
    return await port.call(Remove(id, force))


async def open(port: Port, target: Word) -> None:
    """Open a file, folder or web address in this computer's default program. It is no run, and needs no service."""
    await port.aside(partial(open_default, target))


async def tasks(port: Port, *, cwd: Word | None = None, workspace: str | None = None) -> TaskList:
    """The saved and discovered tasks of a folder, by default the current one."""
    return await port.call(ListTasks(cwd=folder(cwd, workspace), workspace=workspace))


async def profiles(port: Port) -> list[ProfileInfo]:
    """The launchers in the config, and the built-in ones that are installed."""
    return (await port.call(ListProfiles())).profiles


async def activity(
    port: Port, *, after: int | None = None, before: int | None = None, limit: int = 100
) -> list[Activity]:
    """Entries in order: the first ones past the `seq` in `after`, or else the last ones, short of `before`."""
    return (await port.call(ListActivity(after, before, limit))).entries


async def workspaces(port: Port) -> list[Workspace]:
    """Every workspace, oldest first."""
    return (await port.call(ListWorkspaces())).workspaces


async def add_workspace(port: Port, root: Word, *, id: str | None = None) -> Workspace:
    """Make a folder a workspace. A folder that already is one gives that one."""
    return await port.call(AddWorkspace(absolute(root), id))


async def remove_workspace(port: Port, id: str) -> Workspace:
    """Stop a workspace's runs and forget it. Its folder is not touched."""
    return await port.call(RemoveWorkspace(id))
