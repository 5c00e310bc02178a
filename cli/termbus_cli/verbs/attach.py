"""termbus attach"""

import sys

import click

from termbus import Client, Handle
from termbus_cli.arguments import VerbWithWords, find_handle, live_run
from termbus_cli.autostart import start_if_needed
from termbus_cli.printing import print_notice, print_problems, terminal_size
from termbus_cli.run_picker import pick_run
from termbus_cli.signals import exit_on_signals
from termbus_cli.stdin_forwarder import StdinForwarder
from termbus_cli.viewer import DETACH_KEY, Viewer, interactive, key_byte, print_detached, refuse_own_output
from termbus_contracts.exit_codes import exit_status


@click.command("attach", cls=VerbWithWords)
@click.argument("target", metavar="[RUN]", required=False, shell_complete=live_run)
@click.argument("words", metavar="[-- ARGV]", nargs=-1, type=click.UNPROCESSED)
@click.option("-c", "--create", is_flag=True, help="Open a terminal by this name, unless a live run has it.")
@click.option(
    "--detach-key",
    type=key_byte,
    default=DETACH_KEY,
    metavar="KEY",
    envvar="TERMBUS_DETACH_KEY",
    help=f"The key that leaves, or `none`. [default: {DETACH_KEY}, or $TERMBUS_DETACH_KEY]",
)
@click.option("-r", "--read-only", is_flag=True, help="Only watch, without typing or resizing. Ctrl+C leaves.")
def command(target: str | None, words: tuple[str, ...], create: bool, detach_key: bytes, read_only: bool) -> None:
    """Use a run from this terminal. Ctrl+] leaves it running.

    The run's screen is drawn as it is now, and it takes this terminal's size. For a task on pipes, each line that you
    type goes to its stdin, and Ctrl+C sends it SIGINT. With no RUN, you pick from a list.

    --create starts termbus if it is not running. A new terminal runs ARGV, or else your shell.

    \b
    Examples:
      termbus attach api --create
      termbus attach db --create -- psql shop
      termbus attach --read-only build
    """
    if words and not create:
        raise click.UsageError("A command needs --create.")
    client = Client()
    handle = (
        _find_or_open(client, target, words)
        if create
        else find_handle(client, pick_run(client).id if target is None else target)
    )
    run = handle.run
    refuse_own_output(run)
    stdin = None if read_only or run.ended else StdinForwarder(detach_key if interactive() else b"")
    with exit_on_signals():
        run = Viewer(client, handle, stdin).watch(attaching=True, fit=stdin is not None)
    if run.ended:
        print_notice(f"run {run.id} {run.status}" + (f": {run.message}" if run.message else ""))
    else:
        print_detached(run, target)


def _find_or_open(client: Client, name: str | None, argv: tuple[str, ...]) -> Handle:
    start_if_needed()
    cols, rows = terminal_size()
    if name is None:
        handle = client.terminal(argv, cols=cols, rows=rows)
    else:
        handle = client.find_or_start(argv, name=name, kind="terminal", cols=cols, rows=rows)
    if handle.run.ended and handle.run.started_at is None:
        print_problems(handle.run)
        sys.exit(exit_status(handle.run))
    return handle
