"""termbus exec"""

import math
import signal
import sys
import time
from contextlib import suppress

import click

from termbus import Chunk, Client, Command, Gap, Handle, Run, TermbusError
from termbus_cli.arguments import Duration, find_handle, json_option, live_run
from termbus_cli.command_printer import CommandPrinter
from termbus_cli.failures import OWN_FAILURE, discard_stdout
from termbus_cli.job_control import BROKEN_PIPE_CODE
from termbus_cli.printing import print_json, print_notice
from termbus_cli.signals import handle_signals
from termbus_contracts.exit_codes import TIMED_OUT
from termbus_contracts.operations.commands import Exec, GetCommand

_TICK_SECONDS = 0.1
_LAST_OFFSET = 2**53


@click.command("exec")
@click.argument("terminal", shell_complete=live_run)
@click.argument("line")
@click.option(
    "--timeout", type=Duration(), help="Stop waiting once it has run this long, with exit code 124. It goes on."
)
@json_option
def command(terminal: str, line: str, timeout: float | None, as_json: bool) -> None:
    """Run a line in a terminal's shell, print its output, and exit with its code.

    The shell keeps its folder and variables from one line to the next. If a command is running there, or someone has
    half typed a line, nothing is typed and the exit code is 125. Ctrl+C interrupts the command, and a second Ctrl+C
    stops waiting for it.

    \b
    Examples:
      termbus exec api 'cd backend && source .venv/bin/activate'
      termbus exec api 'pytest -q' || echo "failed with $?"
    """
    with Client() as client:
        handle = find_handle(client, terminal)
        interrupts = _Interrupts()
        with handle_signals([signal.SIGINT], interrupts.add):
            started = client.call(Exec(handle.id, line, wait=0, limit=0, pace=not as_json)).command
            deadline = math.inf if timeout is None else time.monotonic() + timeout
            ended = None
            try:
                with CommandPrinter(quiet=as_json) as printer:
                    ended = _follow(handle, started, printer, interrupts, deadline)
            except BrokenPipeError:
                discard_stdout()
                sys.exit(BROKEN_PIPE_CODE)
            finally:
                if ended is None:
                    _stop_pacing(client, handle, started)
        if as_json:
            print_json(handle.command(started.number))
    if ended is None:
        print_notice(f"command {started.number} goes on in {terminal}: see `termbus history {terminal}`")
        sys.exit(TIMED_OUT)
    if ended.exit_code is None:
        print_notice(f"{terminal} has ended, and the command's exit code is unknown")
    # A script would take part of the output for all of it.
    sys.exit(OWN_FAILURE if ended.exit_code is None or (printer.skipped and not ended.exit_code) else ended.exit_code)


class _Interrupts:
    """A request cannot be made from inside a signal's handler, so the first Ctrl+C is only noted there."""

    def __init__(self) -> None:
        self.unsent = False
        self._count = 0

    def add(self, number: int) -> None:
        self._count += 1
        self.unsent = True
        if self._count > 1:
            raise KeyboardInterrupt


def _follow(
    handle: Handle, started: Command, printer: CommandPrinter, interrupts: _Interrupts, deadline: float
) -> Command | None:
    """None if the deadline comes first."""
    explained = False
    for item in handle.follow_command(started, heartbeat=_TICK_SECONDS, pace=not printer.quiet):
        if isinstance(item, Command):
            return item
        if isinstance(item, Chunk):
            printer.feed(item.data)
        elif isinstance(item, Gap):
            printer.skip(item.end - item.offset)
        elif not explained and (explanation := _explanation(item, started)):
            explained = True
            printer.explain(explanation)
        if interrupts.unsent:
            interrupts.unsent = False
            # As a key, it also reaches a program in raw mode, and one under sudo.
            handle.write(keys=["ctrl+c"])
        if time.monotonic() > deadline:
            break
    return None


def _stop_pacing(client: Client, handle: Handle, started: Command) -> None:
    """The command goes on, and must not wait for a reader that has left."""
    with suppress(TermbusError):
        client.call(GetCommand(handle.id, started.number, limit=0, ack=_LAST_OFFSET), retry=0)


def _explanation(run: Run, started: Command) -> str | None:
    """Why a command that is not going to end by itself seems to hang."""
    since = run.substate_since or 0
    if run.substate not in ("waiting", "idle") or since < started.started_at or time.time() < since + 3 * _TICK_SECONDS:
        return None
    what = "waits for input" if run.substate == "waiting" else "shows a prompt of its own"
    return f"{run.foreground or 'the command'} {what}: answer with `termbus send {run.id}` or `termbus attach {run.id}`"
