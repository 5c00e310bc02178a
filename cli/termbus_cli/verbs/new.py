"""termbus new"""

from typing import Any

import click

from termbus import Client
from termbus_cli.arguments import COMMAND_FOLLOWS, json_option
from termbus_cli.background_run import print_started
from termbus_cli.printing import terminal_size
from termbus_cli.run_flags import run_options, terminal_flags


@click.command("new", context_settings=COMMAND_FOLLOWS)
@click.argument("argv", nargs=-1, type=click.UNPROCESSED)
@terminal_flags
@json_option
def command(argv: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Open a terminal, and print its id.

    It runs your shell, unless it is given a profile or a command.

    \b
    Examples:
      termbus attach $(termbus new)
      termbus new --profile claude --name review
      termbus new --id db -- psql shop
    """
    client = Client()
    print_started(client, client.terminal(argv, **run_options(flags, terminal_size())).run, as_json)
