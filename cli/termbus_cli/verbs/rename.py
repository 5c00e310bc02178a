"""termbus rename"""

import click

from termbus import Client
from termbus_cli.arguments import any_run, find_run, json_option
from termbus_cli.printing import print_json


@click.command("rename")
@click.argument("target", metavar="RUN", shell_complete=any_run)
@click.argument("name")
@json_option
def command(target: str, name: str, as_json: bool) -> None:
    """Give a run a name, which other verbs then take in place of its id.

    \b
    Examples:
      termbus rename k3v9qa api
      termbus rename $TERMBUS_RUN_ID review
    """
    with Client() as client:
        run = client.rename(find_run(client, target).id, name)
    if as_json:
        print_json(run)
