"""termbus history"""

import sys
import time

import click

from termbus import Client, Command
from termbus_cli.arguments import any_run, find_handle, json_option
from termbus_cli.printing import format_seconds, format_time, print_json, print_line, print_notice, print_table


@click.command("history")
@click.argument("terminal", shell_complete=any_run)
@click.argument("number", type=click.IntRange(1), required=False)
@json_option
def command(terminal: str, number: int | None, as_json: bool) -> None:
    """List the commands that a terminal's shell has run, whoever typed them. With NUMBER, print that one's output.

    In a pipe, the fields are separated by tabs and there is no heading.

    \b
    Examples:
      termbus history api
      termbus history api 12
    """
    with Client() as client:
        handle = find_handle(client, terminal)
        result = handle.command(number) if number else handle.commands()
    if as_json:
        print_json(result)
    elif not isinstance(result, list):
        if result.output:
            print_line(result.output.removesuffix("\n"))
    elif result:
        print_table(("NUMBER", "EXIT", "STARTED", "TIME", "FOLDER", "LINE"), map(_row, result))
    elif sys.stdout.isatty():
        print_notice("no commands yet. They are kept for a terminal that runs bash, zsh, fish or pwsh")


def _row(command: Command) -> tuple[object, ...]:
    exit = command.exit_code if command.ended else "running"
    seconds = format_seconds((command.ended_at or time.time()) - command.started_at)
    return command.number, exit, format_time(command.started_at), seconds, command.cwd, command.line
