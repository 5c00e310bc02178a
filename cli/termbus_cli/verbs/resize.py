"""termbus resize"""

import click

from termbus import Client
from termbus_cli.arguments import find_handle, live_run
from termbus_contracts.errors import TermbusError


@click.command("resize")
@click.argument("target", metavar="RUN", shell_complete=live_run)
@click.argument("cols", type=click.IntRange(1))
@click.argument("rows", type=click.IntRange(1))
def command(target: str, cols: int, rows: int) -> None:
    """Set the size of a run's terminal.

    It keeps that size until a viewer types or is resized.

    \b
    Examples:
      termbus resize api 200 50
    """
    with Client() as client:
        handle = find_handle(client, target)
        if not handle.run.pty:
            raise TermbusError("CONFLICT", f"run {handle.id} is on pipes, which have no size")
        handle.resize(cols, rows)
