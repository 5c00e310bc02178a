"""Operations on saved tasks. Each is about one folder: `cwd`, a `workspace`, or else the current one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

from termbus._library.backend import Backend
from termbus._library.caller_traits import inherited_fields
from termbus._library.features import with_optional_fields
from termbus._library.reader_lease import LEASE_SECONDS
from termbus._library.request_building import environment, folder, to_builtins
from termbus._library.starting import launch_with_traits, take_lease
from termbus._library.tracked_run import TrackedRun
from termbus.options import Argv, Word
from termbus_contracts import operations, wire
from termbus_contracts.errors import TermbusError


async def tasks(
    backend: Backend, *, cwd: Word | None = None, workspace: str | None = None, search_up: bool = False
) -> operations.tasks.TaskList:
    """The saved and discovered tasks of a folder. `search_up` adds those above it, up to the repository's root."""
    return await backend.call(operations.tasks.ListTasks(search_up, cwd=folder(cwd, workspace), workspace=workspace))


async def get_task(
    backend: Backend, name: str, *, cwd: Word | None = None, workspace: str | None = None, search_up: bool = False
) -> operations.tasks.TaskDetails:
    """One task, with its inputs and, if termbus.toml has it, its whole definition."""
    return await backend.call(
        operations.tasks.GetTask(name=name, cwd=folder(cwd, workspace), workspace=workspace, search_up=search_up)
    )


async def save_task(
    backend: Backend,
    name: str,
    task: Mapping[str, object],
    *,
    cwd: Word | None = None,
    workspace: str | None = None,
    replace: bool = False,
    merge: bool = False,
) -> operations.tasks.TaskInfo:
    """Write a task's fields to termbus.toml. One that exists needs `replace`, or `merge` to keep its other fields."""
    fields = {"name": name, "task": to_builtins(task), "replace": replace, "merge": merge}
    request = wire.validate(
        fields | {"cwd": folder(cwd, workspace), "workspace": workspace}, operations.tasks.SaveTask, "the task"
    )
    return await backend.call(request.with_given_fields(task))


async def delete_task(backend: Backend, name: str, *, cwd: Word | None = None, workspace: str | None = None) -> None:
    """Remove a task from termbus.toml."""
    await backend.call(operations.tasks.DeleteTask(name=name, cwd=folder(cwd, workspace), workspace=workspace))


async def start_task(
    backend: Backend,
    name: str,
    *,
    cwd: Word | None = None,
    workspace: str | None = None,
    env: Mapping[str, Word | None] | None = None,
    cols: int = 80,
    rows: int = 24,
    args: Argv = (),
    inputs: Mapping[str, str] | None = None,
    search_up: bool = False,
    pty: bool = True,
    attached: bool = False,
    stdin: Literal["none", "pipe"] = "none",
    backpressure: bool = False,
    step_backpressure: bool = False,
    stderr: Literal["separate", "stdout"] = "separate",
    tty_socket: str | None = None,
    tty_stdin: bool = False,
    origin: str | None = None,
) -> TrackedRun:
    """Queue a saved task after all that it needs, and return the handle of its own run.

    `args` are added to the task's own command, and `inputs` are the values for `${input:NAME}`. Steps that do not say
    otherwise get a PTY, or pipes with `pty=False`. Pagers are turned off unless a person is `attached`. `stdin` and
    `backpressure` are as for `start`, for the task's own run. With `step_backpressure` each step waits for a reader
    too, which must come within 30 s, from `handle(id, backpressure=True)`. `stderr` and `tty_*` are for steps on pipes.
    """
    request = operations.tasks.RunTask(
        **_task_fields(name, cwd, workspace, args, inputs, search_up),
        env=environment(env, pty=pty),
        cols=cols,
        rows=rows,
        pty=pty,
        attached=attached,
        stdin=stdin,
        backpressure=backpressure,
        step_backpressure=step_backpressure,
        stderr=stderr,
        tty_socket=tty_socket,
        tty_stdin=tty_stdin,
        origin=origin,
    )
    tracked = await launch_with_traits(backend, request)
    return await take_lease(tracked, LEASE_SECONDS) if backpressure else tracked


async def dry_run_task(
    backend: Backend,
    name: str,
    *,
    cwd: Word | None = None,
    workspace: str | None = None,
    env: Mapping[str, Word | None] | None = None,
    args: Argv = (),
    inputs: Mapping[str, str] | None = None,
    search_up: bool = False,
) -> operations.tasks.DryRunResult:
    """Tell what a saved task would start, and run its `dry_run` command if it has one."""
    fields = _task_fields(name, cwd, workspace, args, inputs, search_up)
    request = operations.tasks.DryRun(**fields, env=environment(env, pty=True))
    return await with_optional_fields(backend.call, request, **inherited_fields(request))


def _task_fields(
    name: str, cwd: Word | None, workspace: str | None, args: Argv, inputs: Mapping[str, str] | None, search_up: bool
) -> dict[str, Any]:
    if isinstance(args, str | bytes):
        raise TermbusError("INVALID", '`args` is a list, as in ["-k", "login"]')
    return {
        "name": name,
        "cwd": folder(cwd, workspace),
        "workspace": workspace,
        "clear_env": True,
        "args": to_builtins(list(args)),
        "inputs": dict(inputs or {}),
        "search_up": search_up,
    }
