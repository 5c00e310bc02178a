"""A command on pipes in the foreground, with its output in order and a terminal to prompt on, as it has in a shell."""

import threading
import time
from contextlib import nullcontext, suppress
from functools import cache

from termbus import Client, RunOptions, TermbusError
from termbus.options import Argv
from termbus_cli import console
from termbus_cli.foreground import Foreground, has_stdin
from termbus_cli.foreground_start import start_in_foreground
from termbus_cli.locale_coercion import undo_locale_coercion
from termbus_cli.printing import terminal_size
from termbus_cli.terminal_relay import TerminalRelay, relay_terminal

_QUEUED_POLL_SECONDS = 0.25


def run_without_flags(argv: Argv) -> int:
    """What `termbus run` does when it is given only a command."""
    undo_locale_coercion()
    (cols, rows), forward = terminal_size(), has_stdin()
    options: RunOptions = {"cols": cols, "rows": rows, "stdin": "pipe" if forward else "none"}
    return run_on_pipes(Client(), argv, options, forward_stdin=forward, lend_terminal=True)


def run_on_pipes(client: Client, argv: Argv, options: RunOptions, *, forward_stdin: bool, lend_terminal: bool) -> int:
    """Run it to its end, and return the exit code."""
    with relay_terminal() if lend_terminal else nullcontext() as relay:
        wanted: RunOptions = {}
        # In one stream, `fail_on` would also match what is written to stdout.
        if not options.get("fail_on") and console.outputs_are_one_file():
            wanted["stderr"] = "stdout"
        if relay:
            wanted |= {"tty_socket": relay.path, "tty_stdin": forward_stdin and relay.is_stdin}
        handle = start_in_foreground(client, argv, options, wanted, backpressure=not options.get("retries"))

        @cache
        def relay_has_stdin() -> bool:
            return bool(relay and relay.is_stdin and reaches_relay(client, handle.run.id, relay))

        def read_stdin() -> bytes:
            if relay_has_stdin():
                threading.Event().wait()
            return console.read_input()

        return Foreground(client, handle, forward_stdin=forward_stdin).read(read_stdin)


def reaches_relay(client: Client, id: str, relay: TerminalRelay) -> bool:
    """Wait for the run's start. One on another machine, or on older services, never connects, and has a stdin pipe."""
    while not relay.was_reached():
        time.sleep(_QUEUED_POLL_SECONDS)
        with suppress(TermbusError):
            if not relay.was_reached() and (run := client.get(id)).status != "queued":
                # One that never started needs no input, so what has been typed stays for the shell.
                return relay.was_reached() or run.ended
    return True
