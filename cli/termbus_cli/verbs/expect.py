"""termbus expect"""

import click

from termbus import Client
from termbus_cli.arguments import Duration, any_run, find_run
from termbus_cli.printing import print_json, print_line
from termbus_contracts.operations.output import Expect


@click.command("expect")
@click.argument("id", shell_complete=any_run)
@click.argument("text", required=False)
@click.option("--regex", metavar="PATTERN", help="Wait for a match of this regular expression instead, and print it.")
@click.option("--idle", type=Duration(), help="Wait until the output has been quiet for this long, instead.")
@click.option("--timeout", type=Duration(), default=30, show_default=True, help="Give up after this long.")
@click.option("--since", type=click.IntRange(0), metavar="OFFSET", help="Search from this offset. 0 is the start.")
@click.option("--json", "as_json", is_flag=True, help="Print the offset just past the text, and any groups.")
def command(
    id: str, text: str | None, regex: str | None, idle: float | None, timeout: float, since: int | None, as_json: bool
) -> None:
    """Wait until a run prints some text, or goes quiet.

    The search starts at the run's last input, so nothing is missed between `send` and `expect`. Escape sequences do
    not count. The exit code is 1 if the time runs out, or the run ends without the text.

    \b
    Examples:
      termbus expect server 'Listening on' --timeout 2m
      termbus send db 'vacuum;' --enter && termbus expect db VACUUM
      termbus expect web --regex 'http://localhost:[0-9]+' --since 0
      termbus expect agent --idle 5
    """
    if [text, regex, idle].count(None) != 2:
        raise click.UsageError("Give either TEXT or --idle, or else --regex.")
    with Client() as client:
        seen = client.call(Expect(find_run(client, id).id, text, idle, since, timeout, regex))
    if as_json:
        print_json(seen)
    elif seen.match is not None:
        print_line(seen.match)
