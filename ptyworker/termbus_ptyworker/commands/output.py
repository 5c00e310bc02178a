"""A command's output as plain text of a bounded size."""

import asyncio

from termbus_contracts.config import KIB, MIB
from termbus_contracts.escapes.plain_text import plain_text, within_limit
from termbus_contracts.operations.commands import Command, CommandOutput
from termbus_ptyworker.commands.store import CommandStore
from termbus_workercore.storage.output_log import OutputLog

# Of a longer output, this much of each end is read. It is more than any reply holds, to allow for escape sequences.
_END_BYTES = 4 * MIB
# Making text of more could hold up a keystroke.
_INLINE_BYTES = 8 * KIB


async def command_output(command: Command, log: OutputLog, store: CommandStore, limit: int) -> CommandOutput:
    start, end = command.start_offset, log.end if command.end_offset is None else command.end_offset
    if not limit:
        return CommandOutput(command, "", end > start)
    tail = _last_unbroken(log, max(start, end - _END_BYTES), end)
    head, room = b"", end - len(tail) - start
    if room:
        from_log = log.read(start, min(room, _END_BYTES))
        head = store.head(start)[:room] if from_log.truncated else b"".join(chunk.data for chunk in from_log.chunks)

    def render() -> tuple[str, bool]:
        if missing := room - len(head):
            # The tail starts in the middle of a line, and perhaps of a sequence.
            whole_lines = tail[tail.find(b"\n") + 1 :]
            return within_limit(
                plain_text(head), limit, missing + len(tail) - len(whole_lines), plain_text(whole_lines)
            )
        return within_limit(plain_text(head + tail), limit)

    return CommandOutput(command, *(render() if end - start <= _INLINE_BYTES else await asyncio.to_thread(render)))


def _last_unbroken(log: OutputLog, start: int, end: int) -> bytes:
    """As much of the output that leads up to `end` as the log has."""
    parts: list[bytes] = []
    while start < end:
        page = log.read(start, end - start)
        if page.offset >= end or page.next <= start:
            return b""
        parts = [
            *([] if page.truncated else parts),
            *(chunk.data[: max(end - chunk.offset, 0)] for chunk in page.chunks),
        ]
        start = page.next
    return b"".join(parts)
