"""One run as a script holds it, and the operations that act on it."""

import math
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from termbus._library.port import Port, Writer
from termbus_contracts.config import KIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Signal
from termbus_contracts.operations.catalog import Get, Stop, Wait
from termbus_contracts.operations.output import Expect, GetScreen, ScreenText
from termbus_contracts.operations.process import CloseStdin, Input, Resize, SendSignal
from termbus_contracts.runs import Run

# Well below the default limits on a request and on waiting input. Under lower ones, parts are halved until they fit.
_PART_BYTES = 512 * KIB
# How long one request waits for room, or for a queued run to start, before it is made again.
_PATIENCE_SECONDS = 30.0


class Link:
    def __init__(self, port: Port, run: Run) -> None:
        self.port = port
        self.run = run
        self.since: int | None = None
        """Where the next expect starts: at the last input or the last match, whichever came later."""

    def learn(self, run: Run) -> Run:
        if run.revision >= self.run.revision:
            self.run = run
        return self.run


async def refresh(link: Link) -> Run:
    """The run as it is now."""
    return link.learn(await link.port.call(Get(link.run.id)))


async def wait(link: Link, timeout: float | None = None) -> Run:
    """The run, once it has ended. Past `timeout` this raises TIMEOUT, and the run goes on."""
    return link.run if link.run.ended else link.learn(await link.port.call(Wait(link.run.id, timeout)))


async def stop(link: Link, first_signal: Signal | None = None) -> Run:
    """End the run by its ladder of signals, and return once its whole tree is gone."""
    return link.run if link.run.ended else link.learn(await link.port.call(Stop(link.run.id, first_signal)))


async def kill(link: Link) -> Run:
    """End the run's whole tree at once, with no chance to clean up."""
    return await stop(link, "SIGKILL")


async def signal(link: Link, name: Signal) -> None:
    """Signal the run's process group: on a PTY, the one in the foreground."""
    await link.port.call(SendSignal(link.run.id, name))


async def resize(link: Link, cols: int, rows: int) -> None:
    """Set the size of the run's PTY."""
    await link.port.call(Resize(link.run.id, cols, rows))


async def screen(link: Link, history: int = 0) -> ScreenText:
    """The screen of a run on a PTY as plain text, below `history` lines of its scrollback."""
    return await link.port.call(GetScreen(link.run.id, history))


async def write(
    link: Link,
    data: bytes | str = b"",
    *,
    keys: Sequence[str] = (),
    enter: bool = False,
    timeout: float | None = None,
) -> None:
    """Send `data`, the named `keys`, then Enter. While the process is not reading, this waits, up to `timeout`."""
    names = [*([keys] if isinstance(keys, str) else keys), *(["enter"] if enter else [])]
    raw = data.encode(errors="surrogateescape") if isinstance(data, str) else data
    link.since = await send(link, raw, names, timeout=timeout)


async def send(
    link: Link, data: bytes, keys: Sequence[str] = (), *, timeout: float | None = None, viewer: str | None = None
) -> int:
    """Send input of any size, each byte once, and return where the output stood when the first arrived."""
    port = link.port
    try:
        writer = port.writers.pop()
    except IndexError:
        writer = Writer()
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    offsets: list[int] = []
    sent, size = 0, _PART_BYTES
    while sent < len(data) or not offsets:
        part = bytes(data[sent : sent + size])
        last_keys = list(keys) if sent + size >= len(data) else []
        patience = min(max(deadline - time.monotonic(), 0), _PATIENCE_SECONDS)
        request = Input(link.run.id, part, last_keys, writer.name, writer.seq, viewer, patience)
        try:
            offsets.append((await port.call(request)).offset)
        except TermbusError as error:
            if error.code == "TOO_LARGE" and len(part) > KIB:
                size = len(part) // 2
            elif error.code not in ("BUSY", "TIMEOUT") or patience < _PATIENCE_SECONDS:
                raise
        else:
            sent += len(part)
            writer.seq += 1
    # Only now: after a failure, nobody knows whether its `seq` was used.
    port.writers.append(writer)
    return offsets[0]


async def close_stdin(link: Link) -> None:
    """Give a piped task end-of-file, after all that was written. A task that has ended needs none."""
    try:
        if link.run.status == "queued":
            await send(link, b"")  # Input waits for the start.
        await link.port.call(CloseStdin(link.run.id))
    except TermbusError as error:
        if error.code != "CONFLICT" or link.run.pty:
            raise


async def end_input(link: Link, last: bytes) -> None:
    """End-of-file on a pipe or a PTY. On a PTY, the first Ctrl+D after an unfinished line only hands that line over."""
    if link.run.pty:
        await send(link, b"", ["ctrl+d"] * (1 if last[-1:] in b"\r\n" else 2))
    else:
        await close_stdin(link)


async def expect(link: Link, text: str | None = None, *, idle: float | None = None, timeout: float = 30.0) -> None:
    """Wait until `text` is printed, escape sequences aside, or until the output has been quiet for `idle` seconds.

    The search starts at the last write or the last match. It raises TIMEOUT, or CONFLICT if the run ends first.
    """
    seen = await link.port.call(Expect(link.run.id, text, idle, link.since, timeout))
    if text is not None:
        link.since = seen.offset


async def answer(link: Link, prompt: str, reply: bytes | str, *, timeout: float = 30.0) -> None:
    """Wait for `prompt`, then type `reply` and Enter."""
    await expect(link, prompt, timeout=timeout)
    await write(link, reply, enter=True, timeout=timeout)


@asynccontextmanager
async def stopped_if_abandoned(link: Link) -> AsyncIterator[None]:
    """Whatever ends the block early, be it Ctrl+C, cancellation or an error, stops the run as Ctrl+C would."""
    try:
        yield
    except GeneratorExit:
        # The coroutine is being collected, and may not wait any more.
        raise
    except BaseException:
        await interrupt(link)
        raise


async def interrupt(link: Link) -> None:
    # The caller has an error of its own to raise, which says more than one from here would.
    with suppress(TermbusError):
        await stop(link, "SIGINT")
