"""The operations of a client, other than those that start runs."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import partial
from typing import Literal

from termbus._library.backend import Backend
from termbus._library.reader_lease import LEASE_SECONDS
from termbus._library.request_building import absolute, folder
from termbus._library.starting import take_lease
from termbus._library.tracked_run import TrackedRun
from termbus.options import Word
from termbus_contracts import operations
from termbus_contracts.errors import TermbusError
from termbus_contracts.events import ACTIVITY, Activity
from termbus_contracts.fields import Signal
from termbus_contracts.operations.catalog import Find, Get, ListActivity, ListRuns, Remove, Rename, Stop
from termbus_contracts.operations.process import Kill, NamedProcess
from termbus_contracts.runs import Run

Status = Literal["queued", "running", "succeeded", "failed", "stopped", "lost", "skipped"]

# The most that one request may ask for.
_PAGE_SIZE = 1000
# Events can be dropped, so the activity log is also read this often while none comes.
_ACTIVITY_POLL_SECONDS = 1.0


async def get(backend: Backend, id: str) -> Run:
    """The run as it is now."""
    return await backend.call(Get(id))


async def find(backend: Backend, target: str, *, cwd: Word | None = None) -> Run:
    """The run that a person means by `target`: a whole id, or else a name, or else the start of one id.

    A name means the live run that has it, or else the newest ended one. The runs of the project that `cwd` is in come
    first, by default the current folder's. Several live runs raise CONFLICT.
    """
    # A folder that has been deleted is in no project, and its user can still name a run.
    try:
        where = folder(cwd)
    except TermbusError:
        where = None
    return await backend.call(Find(target, where))


async def handle(backend: Backend, id: str, *, backpressure: bool = False) -> TrackedRun:
    """The handle of a run that anyone started. With `backpressure`, it becomes the reader that the run waits for."""
    tracked = TrackedRun(backend, await get(backend, id))
    return await take_lease(tracked, LEASE_SECONDS) if backpressure else tracked


async def runs(
    backend: Backend,
    *,
    status: Status | Sequence[Status] = (),
    kind: Literal["task", "terminal"] | None = None,
    workspace: str | None = None,
    group: str | None = None,
    search: str | None = None,
    parent: str | None = None,
    stack: str | None = None,
    substate: Literal["working", "waiting", "idle"] | None = None,
    limit: int | None = 100,
) -> list[Run]:
    """Runs, newest first. With `limit=None`, all that match. `parent` is a task's id, and `stack` a stack's root."""
    statuses = [status] if isinstance(status, str) else list(status)
    request = ListRuns(statuses, kind, workspace, group, search=search, parent=parent, stack=stack, substate=substate)
    found: list[Run] = []
    while limit is None or len(found) < limit:
        request.limit = _PAGE_SIZE if limit is None else min(limit - len(found), _PAGE_SIZE)
        page = await backend.call(request)
        found += page.runs
        if page.cursor is None:
            break
        request.cursor = page.cursor
    return found


async def stop(backend: Backend, id: str, first_signal: Signal | None = None) -> Run:
    """Send a run its stop signals in turn, and return once its whole process tree is gone."""
    return await backend.call(Stop(id, first_signal))


async def kill(backend: Backend, id: str) -> Run:
    """End a run's whole process tree at once, with no chance to clean up."""
    return await stop(backend, id, "SIGKILL")


async def kill_named(
    backend: Backend, name: Word, *, everywhere: bool = False, list_only: bool = False
) -> list[NamedProcess]:
    """Kill the processes whose program has exactly this name or path: among the runs, or `everywhere`."""
    program = name if isinstance(name, str) and "/" not in name and "\\" not in name else absolute(name)
    return (await backend.call(Kill(program, everywhere, list_only))).processes


async def remove(backend: Backend, id: str, *, force: bool = False) -> Run:
    """Forget a run and delete its output. A live run is refused, unless `force` stops it first."""
    return await backend.call(Remove(id, force))


async def rename(backend: Backend, id: str, name: str) -> Run:
    """Give a run a name, by which `find` then knows it."""
    return await backend.call(Rename(id, name))


async def open(backend: Backend, target: Word) -> None:
    """Open a file, folder or web address in this computer's default program. No run or service is involved."""
    from termbus._library.default_program import open_default

    await backend.run_blocking(partial(open_default, target))


async def profiles(backend: Backend) -> list[operations.tasks.ProfileInfo]:
    """The launchers in the config, and the built-in ones that are installed."""
    return (await backend.call(operations.tasks.ListProfiles())).profiles


async def activity(
    backend: Backend, *, after: int | None = None, before: int | None = None, limit: int = 100
) -> list[Activity]:
    """Entries in order: the first ones past the `seq` in `after`, or else the last ones, short of `before`."""
    return (await backend.call(ListActivity(after, before, limit))).entries


async def follow_activity(backend: Backend, *, after: int | None = None) -> AsyncGenerator[Activity, None]:
    """Entries as they come, without end: all past the `seq` in `after`, or else those past the newest one."""
    if after is None:
        after = max((entry.seq for entry in await activity(backend, limit=1)), default=0)
    async with aclosing(backend.wakeups(ACTIVITY, _ACTIVITY_POLL_SECONDS)) as wakeups:
        async for _ in wakeups:
            more = True
            while more:
                page = await backend.call(ListActivity(after, limit=_PAGE_SIZE))
                more = page.more
                for entry in page.entries:
                    after = entry.seq
                    yield entry


async def workspaces(backend: Backend) -> list[operations.workspaces.Workspace]:
    """Every workspace, oldest first."""
    return (await backend.call(operations.workspaces.ListWorkspaces())).workspaces


async def add_workspace(
    backend: Backend, root: Word, *, id: str | None = None, default: bool = False
) -> operations.workspaces.Workspace:
    """Make a folder a workspace, and with `default` the default one. A folder that already is one gives that one."""
    return await backend.call(operations.workspaces.AddWorkspace(absolute(root), id, default=default))


async def remove_workspace(backend: Backend, id: str) -> operations.workspaces.Workspace:
    """Stop a workspace's runs and forget it. Its folder is not touched."""
    return await backend.call(operations.workspaces.RemoveWorkspace(id))
