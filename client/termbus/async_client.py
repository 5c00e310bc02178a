"""The library for asyncio. Each method is an operation in `_library`, which has its signature and its text."""

import os
from types import TracebackType
from typing import Self

from termbus._library import catalog, link, output, starting
from termbus._library.awaiting import Awaiting, AwaitingPort, iterator, method, method_giving
from termbus._library.face import HandleFace
from termbus._library.link import Link
from termbus._library.port import Port
from termbus.streams import AsyncStream
from termbus_contracts.fields import R, Request


class AsyncHandle(HandleFace, Awaiting[Link]):
    """One run. Dropping the handle leaves the run alone; leaving an `async with` block stops it."""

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

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        await (link.interrupt(self._subject) if error else link.stop(self._subject))


class AsyncClient(Awaiting[Port]):
    """A connection to termbus, made at the first call. The tasks of one event loop may share one."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        """`home` is the folder that termbus was given in TERMBUS_HOME, if that differs from this process's."""
        self._subject = AwaitingPort(home)

    run = method(starting.run)
    stream = method_giving(AsyncStream, starting.stream)
    start = method_giving(AsyncHandle, starting.start)
    terminal = method_giving(AsyncHandle, starting.terminal)
    rerun = method_giving(AsyncHandle, starting.rerun)
    start_task = method_giving(AsyncHandle, starting.start_task)
    dry_run = method(starting.dry_run)
    dry_run_task = method(starting.dry_run_task)
    open = method(catalog.open)

    handle = method_giving(AsyncHandle, catalog.handle)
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

    async def call(self, request: Request[R]) -> R:
        """Any operation of the bus, from `termbus_contracts.operations`."""
        return await self._subject.call(request)

    async def close(self) -> None:
        """Close the open streams, which stops their commands, and disconnect. Other runs go on."""
        await self._subject.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        await self.close()
