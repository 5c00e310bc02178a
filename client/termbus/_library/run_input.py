"""Operations that type into a run, and wait for what it prints in return."""

import math
import time
from collections.abc import Sequence

from termbus._library.backend import InputWriter
from termbus._library.tracked_run import TrackedRun
from termbus_contracts.config import KIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.output import Expect, Seen
from termbus_contracts.operations.process import CloseStdin, Input

# Well below the default limits on a request and on unread input. Under lower limits, parts are halved until they fit.
_PART_BYTES = 512 * KIB
# How long one request waits for the process to read, or for a queued run to start, before it is sent again.
_REQUEST_TIMEOUT_SECONDS = 30.0


async def write(
    tracked: TrackedRun,
    data: bytes | str = b"",
    *,
    keys: Sequence[str] = (),
    enter: bool = False,
    timeout: float | None = None,
    viewer: str | None = None,
    paste: bool = False,
) -> int:
    """Send `data`, the named `keys`, then Enter, and return the offset that the output had reached when they arrived.

    While the process is not reading, this waits, up to `timeout`. With `viewer`, the PTY takes the size that this
    viewer last asked for in a `resize` request. With `paste`, `data` is in brackets if the program has asked for those.
    """
    names = [*([keys] if isinstance(keys, str) else keys), *(["enter"] if enter else [])]
    raw = data.encode(errors="surrogateescape") if isinstance(data, str) else data
    tracked.expect_from = offset = await _send(tracked, raw, names, timeout=timeout, viewer=viewer, paste=paste)
    if names[-1:] == ["enter"]:
        tracked.line_unfinished = False
    elif raw:
        tracked.line_unfinished = raw[-1] not in b"\r\n"
    return offset


async def _send(
    tracked: TrackedRun,
    data: bytes,
    keys: Sequence[str] = (),
    *,
    timeout: float | None = None,
    viewer: str | None = None,
    paste: bool = False,
) -> int:
    """Send input of any size in parts, each byte once, and return the output's offset when the first part arrived."""
    backend = tracked.backend
    try:
        writer = backend.idle_writers.pop()
    except IndexError:
        writer = InputWriter()
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    offsets: list[int] = []
    sent, size = 0, _PART_BYTES
    while sent < len(data) or not offsets:
        part = bytes(data[sent : sent + size])
        last_keys = list(keys) if sent + size >= len(data) else []
        request_timeout = min(max(deadline - time.monotonic(), 0), _REQUEST_TIMEOUT_SECONDS)
        request = Input(tracked.run.id, part, last_keys, writer.name, writer.seq, viewer, request_timeout, paste)
        try:
            offsets.append((await backend.call(request)).offset)
        except TermbusError as error:
            if error.code == "TOO_LARGE" and len(part) > KIB:
                size = len(part) // 2
            elif error.code not in ("BUSY", "TIMEOUT") or request_timeout < _REQUEST_TIMEOUT_SECONDS:
                raise
        else:
            sent += len(part)
            writer.seq += 1
    # A writer is reused only after success. After a failure, the worker may or may not have counted its `seq`.
    backend.idle_writers.append(writer)
    return offsets[0]


async def close_stdin(tracked: TrackedRun) -> None:
    """Give a piped task end-of-file, after all that was written. A task that has ended needs none."""
    try:
        if tracked.run.status == "queued":
            # `input` waits for a queued run to start, and `close_stdin` does not.
            await _send(tracked, b"")
        await tracked.backend.call(CloseStdin(tracked.run.id))
    except TermbusError as error:
        if error.code != "CONFLICT" or tracked.run.pty:
            raise


async def write_eof(tracked: TrackedRun) -> None:
    """Give the run end-of-file: close its stdin if that is a pipe, or press Ctrl+D on a PTY."""
    if not tracked.run.pty:
        await close_stdin(tracked)
        return
    # In the middle of a line, the first Ctrl+D only passes that line to the program.
    await write(tracked, keys=["ctrl+d"] * (2 if tracked.line_unfinished else 1))
    tracked.line_unfinished = False


async def expect(
    tracked: TrackedRun, text: str | None = None, *, idle: float | None = None, timeout: float = 30.0
) -> None:
    """Wait until `text` is printed, escape sequences aside, or until the output has been quiet for `idle` seconds.

    The search starts at the last write or the last match. It raises TIMEOUT, or CONFLICT if the run ends first.
    """
    seen = await tracked.backend.call(Expect(tracked.run.id, text, idle, tracked.expect_from, timeout))
    if text is not None:
        tracked.expect_from = seen.offset


async def expect_match(tracked: TrackedRun, regex: str, *, timeout: float = 30.0) -> Seen:
    """As `expect`, for a regular expression. The result has its `match` and `groups`."""
    seen = await tracked.backend.call(Expect(tracked.run.id, since=tracked.expect_from, timeout=timeout, regex=regex))
    tracked.expect_from = seen.offset
    return seen


async def answer(tracked: TrackedRun, prompt: str, reply: bytes | str, *, timeout: float = 30.0) -> None:
    """Wait for `prompt`, then type `reply` and Enter."""
    await expect(tracked, prompt, timeout=timeout)
    await write(tracked, reply, enter=True, timeout=timeout)
