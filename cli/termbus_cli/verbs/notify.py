"""termbus notify"""

import click

from termbus import Client
from termbus_cli.arguments import any_run, find_run


@click.command("notify")
@click.argument("text", nargs=-1)
@click.option("--run", "target", metavar="RUN", shell_complete=any_run, help="For this run, and not the one it is in.")
def command(text: tuple[str, ...], target: str | None) -> None:
    """Say, from inside a run, that it needs its user.

    The run is `waiting` until someone types into it, and the receivers of [notify] in the config are told.

    \b
    Examples:
      make deploy; termbus notify "The deploy has ended"
      termbus notify --run review
    """
    with Client() as client:
        client.notify(" ".join(text), id=target and find_run(client, target).id)
