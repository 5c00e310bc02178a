"""Operations on the commands of a terminal's shell."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from termbus._bus.reassembly import Gap
from termbus._library.run_output import follow
from termbus._library.tracked_run import TrackedRun
from termbus_contracts.events import Chunk
from termbus_contracts.operations.commands import DEFAULT_OUTPUT, Command, CommandOutput, Exec, GetCommand, ListCommands
from termbus_contracts.runs import Run


async def exec_line(
    tracked: TrackedRun, line: str, *, wait: float | None = None, limit: int = DEFAULT_OUTPUT
) -> CommandOutput:
    """Run a line in the terminal's shell. Return when it ends, or after `wait` seconds, while it goes on.

    Past `limit` characters, the output is its head and its tail. This raises BUSY, and types nothing, if a command is
    running or someone has half typed a line.
    """
    result = await tracked.backend.call(Exec(tracked.run.id, line, wait, limit))
    tracked.expect_from = result.command.start_offset
    return result


async def command(
    tracked: TrackedRun, number: int, *, wait: float | None = 0, limit: int = DEFAULT_OUTPUT
) -> CommandOutput:
    """A command and its output, once it has ended or after `wait` seconds. None waits for as long as it takes."""
    return await tracked.backend.call(GetCommand(tracked.run.id, number, wait, limit))


async def commands(tracked: TrackedRun, since: int = 0) -> list[Command]:
    """The terminal's commands in order, whoever typed them, after the one numbered `since`."""
    found: list[Command] = []
    while page := (await tracked.backend.call(ListCommands(tracked.run.id, since))).commands:
        found += page
        since = page[-1].number
    return found


async def follow_command(
    tracked: TrackedRun, started: Command, *, heartbeat: float | None = None, pace: bool = False
) -> AsyncGenerator[Chunk | Gap | Run | Command, None]:
    """As `follow`, for one command's raw output. The ended Command comes last.

    With `pace`, the command is slowed to the speed of this reader, unless that stops for 10 s.
    """
    latest, offset = started, started.start_offset
    if not latest.ended or latest.end_offset != offset:
        async with aclosing(follow(tracked, offset, heartbeat=heartbeat)) as items:
            async for item in items:
                # The worker has dealt with a piece of output before it answers, so this tells whether the end is in it.
                if latest.end_offset is None and (not isinstance(item, Run) or item.ended):
                    ack = item.end if pace and isinstance(item, Chunk | Gap) else None
                    request = GetCommand(tracked.run.id, latest.number, limit=0, ack=ack)
                    latest = (await tracked.backend.call(request)).command
                if isinstance(item, Chunk | Gap):
                    offset = item.end if latest.end_offset is None else min(item.end, latest.end_offset)
                    if offset > item.offset:
                        yield _cut(item, offset)
                elif isinstance(item, Run):
                    yield item
                if latest.end_offset is not None and offset >= latest.end_offset:
                    break
    yield latest if latest.ended else (await command(tracked, latest.number, wait=None, limit=0)).command


def _cut(item: Chunk | Gap, end: int) -> Chunk | Gap:
    return (
        Gap(item.offset, end)
        if isinstance(item, Gap)
        else Chunk(item.offset, item.stream, item.data[: end - item.offset])
    )
