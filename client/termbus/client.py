"""The library for code that blocks. Each method is an operation in `_library`, which has its signature and its text."""

import os
from types import TracebackType
from typing import Self

from termbus._library import catalog, link, output, starting
from termbus._library.blocking import Blocking, BlockingPort, finish, iterator, method, method_giving
from termbus._library.face import HandleFace
from termbus._library.link import Link
from termbus._library.port import Port
from termbus.streams import Stream
from termbus_contracts.fields import R, Request


class Handle(HandleFace, Blocking[Link]):
    """One run. Dropping the handle leaves the run alone; leaving a `with` block stops it."""

    refresh = method(link.refresh)
    wait = method(link.wait)
    result = method(output.result)
    lines = iterator(output.lines)
    records = method(output.records)
    recording = method(output.recording)
    output = iterator(output.chunks)
    screen = method(link.screen)

    write = method(link.write)
    close_stdin = method(link.close_stdin)
    expect = method(link.expect)
    answer = method(link.answer)
    resize = method(link.resize)

    signal = method(link.signal)
    stop = method(link.stop)
    kill = method(link.kill)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        finish(link.interrupt(self._subject) if error else link.stop(self._subject))


class Client(Blocking[Port]):
    """A connection to termbus, made at the first call. Threads may share one."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        """`home` is the folder that termbus was given in TERMBUS_HOME, if that differs from this process's."""
        self._subject = BlockingPort(home)

    run = method(starting.run)
    stream = method_giving(Stream, starting.stream)
    start = method_giving(Handle, starting.start)
    terminal = method_giving(Handle, starting.terminal)
    rerun = method_giving(Handle, starting.rerun)
    start_task = method_giving(Handle, starting.start_task)
    dry_run = method(starting.dry_run)
    dry_run_task = method(starting.dry_run_task)
    open = method(catalog.open)

    handle = method_giving(Handle, catalog.handle)
    get = method(catalog.get)
    runs = method(catalog.runs)
    wait = method(catalog.wait)
    stop = method(catalog.stop)
    kill = method(catalog.kill)
    kill_named = method(catalog.kill_named)
    remove = method(catalog.remove)

    tasks = method(catalog.tasks)
    profiles = method(catalog.profiles)
    activity = method(catalog.activity)
    workspaces = method(catalog.workspaces)
    add_workspace = method(catalog.add_workspace)
    remove_workspace = method(catalog.remove_workspace)

    def call(self, request: Request[R]) -> R:
        """Any operation of the bus, from `termbus_contracts.operations`."""
        return finish(self._subject.call(request))

    def close(self) -> None:
        """Close the open streams, which stops their commands, and disconnect. Other runs go on."""
        finish(self._subject.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()
