"""The library for code that blocks. Each method takes its signature and docstring from an operation in `_library`."""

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
from termbus._library.backend import Backend
from termbus._library.blocking_backend import BlockingBackend, run_sync
from termbus._library.blocking_methods import BlockingMethods, iterator, method, method_returning
from termbus._library.handle_base import HandleBase
from termbus._library.tracked_run import TrackedRun
from termbus.streams import Stream
from termbus_contracts.fields import R, Request


class Handle(HandleBase, BlockingMethods[TrackedRun]):
    """One run. Dropping the handle leaves the run alone; leaving a `with` block stops it."""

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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        run_sync(run_control.interrupt(self._target) if error else run_control.stop(self._target))


class Client(BlockingMethods[Backend]):
    """A connection to termbus, made at the first call. Threads may share one."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        """`home` is the folder that termbus was given in TERMBUS_HOME, if that differs from this process's."""
        self._target = BlockingBackend(home)

    run = method(starting.run)
    stream = method_returning(Stream, starting.stream)
    start = method_returning(Handle, starting.start)
    terminal = method_returning(Handle, starting.terminal)
    find_or_start = method_returning(Handle, starting.find_or_start)
    rerun = method_returning(Handle, starting.rerun)
    start_task = method_returning(Handle, saved_tasks.start_task)
    dry_run = method(starting.dry_run)
    dry_run_task = method(saved_tasks.dry_run_task)
    open = method(client_operations.open)

    handle = method_returning(Handle, client_operations.handle)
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

    def call(self, request: Request[R], *, retry: float | None = None) -> R:
        """Any operation of the bus, from `termbus_contracts.operations`.

        `retry` is how many seconds to go on trying while a service is away, in place of the usual 15.
        """
        return run_sync(self._target.call(request, retry=retry))

    def close(self) -> None:
        """Stop the commands of open streams and of handles with `backpressure`, and disconnect. Other runs go on."""
        run_sync(self._target.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()
