"""The library for asyncio. Each method takes its signature and docstring from an operation in `_library`."""

import os
from types import TracebackType
from typing import Self

from termbus._library import (
    client_operations,
    commands,
    groups,
    run_control,
    run_input,
    run_output,
    saved_tasks,
    searching,
    stacks,
    starting,
    waiting,
)
from termbus._library.asyncio_backend import AsyncioBackend
from termbus._library.asyncio_methods import AsyncMethods, iterator, method, method_returning
from termbus._library.backend import Backend
from termbus._library.handle_base import HandleBase
from termbus._library.tracked_run import TrackedRun
from termbus.streams import AsyncStream
from termbus_contracts.fields import R, Request


class AsyncHandle(HandleBase, AsyncMethods[TrackedRun]):
    """One run. Dropping the handle leaves the run alone; leaving an `async with` block stops it."""

    refresh = method(run_control.refresh)
    wait = method(run_control.wait)
    result = method(run_output.result)
    lines = iterator(run_output.lines)
    records = method(run_output.records)
    recording = method(run_output.recording)
    output = iterator(run_output.chunks)
    follow = iterator(run_output.follow)
    offset_at = method(run_output.offset_at)
    screen = method(run_output.screen)

    write = method(run_input.write)
    close_stdin = method(run_input.close_stdin)
    write_eof = method(run_input.write_eof)
    expect = method(run_input.expect)
    expect_match = method(run_input.expect_match)
    answer = method(run_input.answer)
    resize = method(run_control.resize)

    exec = method(commands.exec_line)
    command = method(commands.command)
    follow_command = iterator(commands.follow_command)
    commands = method(commands.commands)

    signal = method(run_control.signal)
    stop = method(run_control.stop)
    kill = method(run_control.kill)
    renew_lease = method(run_control.renew_lease)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        await (run_control.interrupt(self._target) if error else run_control.stop(self._target))


class AsyncClient(AsyncMethods[Backend]):
    """A connection to termbus, made at the first call. The tasks of one event loop may share one."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        """`home` is the folder that termbus was given in TERMBUS_HOME, if that differs from this process's."""
        self._target = AsyncioBackend(home)

    run = method(starting.run)
    stream = method_returning(AsyncStream, starting.stream)
    start = method_returning(AsyncHandle, starting.start)
    terminal = method_returning(AsyncHandle, starting.terminal)
    find_or_start = method_returning(AsyncHandle, starting.find_or_start)
    rerun = method_returning(AsyncHandle, starting.rerun)
    start_task = method_returning(AsyncHandle, saved_tasks.start_task)
    dry_run = method(starting.dry_run)
    dry_run_task = method(saved_tasks.dry_run_task)
    open = method(client_operations.open)

    handle = method_returning(AsyncHandle, client_operations.handle)
    get = method(client_operations.get)
    find = method(client_operations.find)
    runs = method(client_operations.runs)
    grep = iterator(searching.grep)
    wait = method(waiting.wait)
    wait_any = method(waiting.wait_any)
    notify = method(waiting.notify)
    mark_seen = method(waiting.mark_seen)
    stop = method(client_operations.stop)
    kill = method(client_operations.kill)
    kill_named = method(client_operations.kill_named)
    rename = method(client_operations.rename)
    remove = method(client_operations.remove)

    get_group = method(groups.get_group)
    update_group = method(groups.update_group)
    groups = method(groups.groups)

    tasks = method(saved_tasks.tasks)
    get_task = method(saved_tasks.get_task)
    save_task = method(saved_tasks.save_task)
    delete_task = method(saved_tasks.delete_task)
    stack_up = method(stacks.stack_up)
    stack_down = method(stacks.stack_down)
    stack_restart = method(stacks.stack_restart)
    stack_status = method(stacks.stack_status)
    stack_list = method(stacks.stack_list)
    follow_stack = iterator(stacks.follow_stack)
    profiles = method(client_operations.profiles)
    activity = method(client_operations.activity)
    follow_activity = iterator(client_operations.follow_activity)
    workspaces = method(client_operations.workspaces)
    add_workspace = method(client_operations.add_workspace)
    remove_workspace = method(client_operations.remove_workspace)

    async def call(self, request: Request[R], *, retry: float | None = None) -> R:
        """Any operation of the bus, from `termbus_contracts.operations`.

        `retry` is how many seconds to go on trying while a service is away, in place of the usual 15.
        """
        return await self._target.call(request, retry=retry)

    async def close(self) -> None:
        """Stop the commands of open streams and of handles with `backpressure`, and disconnect. Other runs go on."""
        await self._target.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        await self.close()
