"""The text of the tools' replies. Each is plain and bounded, and says what it leaves out and how to ask for that."""

from termbus import AsyncClient, CommandOutput, Run
from termbus_cli.printing import command_line
from termbus_contracts.escapes.plain_text import plain_text, within_limit
from termbus_contracts.operations.output import Output, Read
from termbus_contracts.operations.stacks import StackStatus
from termbus_contracts.operations.tasks import TaskList

REPLY_CHARACTERS = 16_000
# Of a long output, this much of each end is read. Escape sequences and redrawing can be most of it.
_END_BYTES = 256 << 10
_COMMAND_CHARACTERS = 100


def bounded(text: str) -> str:
    return within_limit(text, REPLY_CHARACTERS)[0]


def state_of(run: Run) -> str:
    if run.ended:
        how = f"exit code {run.exit_code}" if run.reason in (None, "exit_code") else str(run.message)
        return how if how.startswith(run.status) else f"{run.status}, {how}"
    if run.substate == "waiting":
        return "waiting for input"
    if run.blocked_by:
        return f"queued behind {', '.join(run.blocked_by)}"
    return "idle at a prompt" if run.substate == "idle" else run.status


def summary(run: Run) -> str:
    return f"{run.kind} {run.name!r} (id {run.id}): {state_of(run)}"


def listing(run: Run, *, may_change: bool) -> str:
    return f"{summary(run)}; {command_line(run.argv)[:_COMMAND_CHARACTERS]}{'' if may_change else '; read only'}"


def next_step(run: Run) -> str:
    if run.substate == "idle":
        return f'Type into it with send(target="{run.id}"), or with exec if that is its own shell.'
    if run.substate == "waiting":
        return f'Answer with send(target="{run.id}"), or ask the user to.'
    return f'It goes on: call wait(target="{run.id}") to wait longer.'


def command_report(run: Run, result: CommandOutput) -> str:
    command = result.command
    if command.ended:
        lines = [f"command {command.number}: exit code {command.exit_code}"]
        lines += [f"The terminal has ended too ({run.status})."] if run.ended else []
    else:
        state = "is still running" if run.substate in (None, "working") else f"is {state_of(run)}"
        lines = [f"command {command.number} {state}. {next_step(run)}"]
    if result.truncated:
        lines.append(_how_to_read(run, command.start_offset, command.end_offset or run.end_offset))
    return "\n".join([*lines, result.output])


async def run_report(client: AsyncClient, run: Run, since: int = 0) -> str:
    """Its state, and the head and the tail of its output from `since` on."""
    head = await client.call(Read(run.id, since, _END_BYTES))
    raw, after_gap, missing = _data(head), b"", head.offset - since if head.truncated else 0
    if missing:
        raw, start = b"", since
    else:
        start = head.next
    if start < head.end:
        tail = await client.call(Read(run.id, max(start, head.end - _END_BYTES), _END_BYTES))
        missing, after_gap = tail.offset - start, _data(tail)
    if missing:
        after_gap = after_gap[after_gap.find(b"\n") + 1 :]
        text, truncated = within_limit(plain_text(raw), REPLY_CHARACTERS, missing, plain_text(after_gap))
    else:
        text, truncated = within_limit(plain_text(raw + after_gap), REPLY_CHARACTERS)
    lines = [summary(run) if run.ended else f"{summary(run)}. {next_step(run)}", *run.warnings]
    return "\n".join([*lines, *([_how_to_read(run, since, head.end)] if truncated else []), text])


def page_report(run: Run, page: Output) -> str:
    lines = [f"{summary(run)}. Output from offset {page.offset} to {page.next}, of {page.end}."]
    if page.truncated:
        lines.append(f"What came before {page.offset} is no longer kept.")
    if page.next < page.end:
        lines.append(f'For more, call read(target="{run.id}", offset={page.next}).')
    return "\n".join([*lines, bounded(plain_text(_data(page)))])


def stack_report(status: StackStatus) -> str:
    lines = [
        f"{it.name}: {it.state}"
        + (f", port {it.port}" if it.port else "")
        + (f", {it.restarts} restarts" if it.restarts else "")
        + (f" ({it.message})" if it.message else "")
        for it in (*status.processes, *status.tasks)
    ]
    return bounded("\n".join([*lines, *status.warnings, "Each name is a target for read, screen and wait."]))


def tasks_report(found: TaskList) -> str:
    lines = [f"{task.name}: {task.problem or task.command}"[:_COMMAND_CHARACTERS] for task in found.tasks]
    return bounded("\n".join([*lines, *found.problems])) or "There are none."


def _how_to_read(run: Run, start: int, end: int) -> str:
    call = f'read(target="{run.id}", offset=N)'
    return f"Part of the output is left out. It lies from offset {start} to {end}: {call} gives what is still kept."


def _data(page: Output) -> bytes:
    return b"".join(chunk.data for chunk in page.chunks)
