"""termbus rm"""

import sys
from contextlib import suppress

import click

from termbus import Client
from termbus_cli.arguments import any_id, find_by_id, find_run, for_each_run, json_option
from termbus_cli.printing import print_json
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.catalog import Remove
from termbus_contracts.runs import Run


@click.command("rm")
@click.argument("ids", metavar="ID...", nargs=-1, required=True, shell_complete=any_id)
@click.option("-f", "--force", is_flag=True, help="Stop a live run first.")
@json_option
def command(ids: tuple[str, ...], force: bool, as_json: bool) -> None:
    """Forget runs, and delete their output.

    It takes ids and not names, since a name moves on to another run once one is gone.

    \b
    Examples:
      termbus rm k3v9qa
      termbus rm $(termbus ls -aq --status succeeded)
    """
    removed = []

    def remove(run: Run) -> None:
        if not run.ended and not force:
            raise TermbusError("CONFLICT", f"run {run.id} is {run.status}: stop it first, or pass --force")
        removed.append(client.call(Remove(run.id, force)))

    with Client() as client:
        fine = for_each_run(client, ids, remove, _find_unless_name)
    if as_json:
        print_json(removed)
    sys.exit(0 if fine else 1)


def _find_unless_name(client: Client, id: str) -> Run:
    """A name such as `db` can also be the start of another run's id, which the user does not mean."""
    run = find_by_id(client, id)
    if run.id == id:
        return run
    advice = "see `termbus ls`"
    # Several live runs may have the name.
    with suppress(TermbusError):
        if (meant := find_run(client, id)).id == run.id:
            return run
        advice = f"try `termbus rm {meant.id}`"
    raise TermbusError("INVALID", f"{id!r} is a name, and rm takes only ids: {advice}")
