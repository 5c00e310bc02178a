"""termbus run"""

import os
import sys
from typing import Any

import click

from termbus import Client
from termbus_cli.arguments import COMMAND_FOLLOWS, find_run
from termbus_cli.background_run import print_started
from termbus_cli.display import STDOUT
from termbus_cli.dry_run import print_dry_run
from termbus_cli.foreground import Foreground, has_stdin
from termbus_cli.foreground_start import start_in_foreground
from termbus_cli.locale_coercion import undo_locale_coercion
from termbus_cli.piped_foreground import run_on_pipes
from termbus_cli.printing import terminal_size
from termbus_cli.run_flags import run_options, task_flags


@click.command("run", context_settings=COMMAND_FOLLOWS)
@click.argument("argv", nargs=-1, type=click.UNPROCESSED)
@click.option("-b", "--background", is_flag=True, help="Print the run's id and return at once.")
@click.option("-n", "--no-stdin", is_flag=True, help="Do not pass on this command's stdin.")
@click.option(
    "--stdin", type=click.Choice(["none", "pipe"]), help="With -b or -n, `pipe` keeps a stdin open for `send`."
)
@task_flags
@click.option("--dry-run", is_flag=True, help="Tell what would start, and start nothing.")
@click.option("--json", "as_json", is_flag=True, help="With -b or --dry-run, print JSON.")
def command(
    argv: tuple[str, ...], background: bool, no_stdin: bool, dry_run: bool, as_json: bool, **flags: Any
) -> None:
    """Run a command, here or in the background.

    In the foreground it behaves like the command itself: stdin goes to it, stdout and stderr come back apart, or in
    order if they go to one place, and the exit code is its own. Ctrl+C stops it with SIGINT first, and a second
    Ctrl+C kills it.

    The exit code is 128+N for signal N, 127 for a missing program, 124 for a timeout, and 125 for any other ending.

    \b
    Examples:
      termbus run -- make test
      termbus run -- pg_dump shop | gzip > shop.sql.gz
      termbus run --pty -- npm init
      termbus run -b --id build --timeout 10m -- make
      termbus run -b --after build --group deploy -c './deploy.sh && notify-send done'
    """
    background = background or flags["detached"]
    if not (argv or flags["shell"] or flags["profile"]):
        raise click.UsageError("Give a command, as in `termbus run -- make test`.")
    if as_json and not (background or dry_run):
        raise click.UsageError("--json needs -b or --dry-run: in the foreground, stdout is the command's own.")
    undo_locale_coercion()
    client = Client()
    options = run_options(flags, terminal_size())
    options["after"] = [find_run(client, id).id for id in flags["after"]]
    if dry_run:
        sys.exit(print_dry_run(client.dry_run(argv, **options), as_json=as_json))
    if background:
        print_started(client, client.start(argv, **options).run, as_json)
        return
    on_pty = flags["pty"] or flags["elevate"]
    forward = not no_stdin and flags["stdin"] != "none" and (on_pty or has_stdin())
    if flags["retries"]:
        # It can have no stdin pipe. A person at a PTY can answer each try.
        forward = forward and on_pty
    elif not no_stdin:
        options["stdin"] = "pipe" if forward and not on_pty else "none"
    if not on_pty:
        # With `--stdin pipe` the keys are for that pipe, so none would reach a prompt.
        keys_for_pipe = forward and flags["stdin"] == "pipe" and os.isatty(0)
        sys.exit(run_on_pipes(client, argv, options, forward_stdin=forward, lend_terminal=not keys_for_pipe))
    # A slow terminal can skip ahead to the current screen. A pipe or file needs every byte, so the run waits for it.
    as_viewer = on_pty and os.isatty(STDOUT)
    handle = start_in_foreground(client, argv, options, {}, backpressure=not (as_viewer or flags["retries"]))
    foreground = Foreground(client, handle, forward_stdin=forward)
    sys.exit(foreground.view(fit=not (flags["cols"] or flags["rows"])) if as_viewer else foreground.read())
