"""termbus grep"""

import os
from collections.abc import Iterable

import click

from termbus import Client, MatchedLine, TermbusError
from termbus_cli.arguments import any_run, find_run, since_option
from termbus_cli.display import STDOUT
from termbus_cli.failures import print_failure
from termbus_cli.printing import print_json, print_line, print_notice
from termbus_cli.safe_text import visible

# The exit codes of grep(1).
_NO_MATCH, _TROUBLE = 1, 2
_MAX_NAME = 24
# As many as one request takes.
_MAX_RUNS = 1000


@click.command("grep")
@click.argument("pattern")
@click.argument("targets", metavar="[RUN]...", nargs=-1, shell_complete=any_run)
@click.option("-i", "--ignore-case", is_flag=True, help="Match upper and lower case alike.")
@click.option("-F", "--fixed-strings", "fixed", is_flag=True, help="PATTERN is text, not a regular expression.")
@click.option("-E", "--extended-regexp", is_flag=True, expose_value=False, hidden=True)
@click.option("-l", "--runs-with-matches", "ids_only", is_flag=True, help="Print only the id of each run that matches.")
@click.option("-q", "--quiet", is_flag=True, help="Print nothing, and stop at the first match.")
@click.option("-m", "--max-count", type=click.IntRange(1), metavar="N", help="Stop at N lines of each run.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Stop at N lines in all.")
@since_option
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line for each match, with its time and offset.")
@click.pass_context
def command(
    context: click.Context,
    pattern: str,
    targets: tuple[str, ...],
    ignore_case: bool,
    fixed: bool,
    ids_only: bool,
    quiet: bool,
    max_count: int | None,
    limit: int | None,
    since: float | None,
    as_json: bool,
) -> None:
    """Search the kept output of all runs, or of some.

    PATTERN is a regular expression, as in Python. Lines are searched without their escape sequences, newest run first.
    The name of a stack's process means every start of it.
    It exits with 0 if a line matched, 1 if none did, and 2 if something went wrong or a run could not be searched.

    \b
    Examples:
      termbus grep -i 'connection (refused|reset)'
      termbus grep -F '[error]' api worker --since 1h
      termbus grep -l Traceback
    """
    try:
        with Client() as client:
            lines = client.grep(
                pattern,
                [id for target in targets for id in _ids(client, target, _MAX_RUNS // len(targets))],
                fixed=fixed,
                ignore_case=ignore_case,
                since_time=since,
                max_per_run=1 if ids_only or quiet else max_count,
                limit=limit,
            )
            found = any(lines) if quiet else _print(lines, as_json=as_json, ids_only=ids_only, bare=len(targets) == 1)
    except BrokenPipeError:
        raise
    except (TermbusError, OSError) as error:
        print_failure(error)
        context.exit(_TROUBLE)
    context.exit(0 if found else _NO_MATCH)


def _ids(client: Client, target: str, most: int) -> list[str]:
    """For a process's name, all its starts: the cause of a crash is in the one before the latest."""
    run = find_run(client, target)
    if not run.stack or target != run.process:
        return [run.id]
    of_stack = client.runs(stack=run.stack, limit=None)
    ids = [it.id for it in of_stack if (it.process, it.task) == (run.process, run.task)]
    if len(ids) > (most := max(most, 1)):
        print_notice(f"only the last {most} starts of {target} are searched: leave out its name to search all runs")
    return ids[:most] or [run.id]


def _print(lines: Iterable[MatchedLine], *, as_json: bool, ids_only: bool, bare: bool) -> bool:
    """Whether there was any."""
    terminal, found = os.isatty(STDOUT), False
    for line in lines:
        found = True
        if as_json:
            print_json(line, one_line=True)
        elif ids_only:
            print_line(line.id)
        elif terminal:
            label = click.style(f"{line.id} {visible(line.name)[:_MAX_NAME]} |", fg="cyan") + " "
            click.echo(("" if bare else label) + visible(line.text.expandtabs()))
        else:
            print_line(line.text if bare else f"{line.id}\t{visible(line.name)}\t{line.text}")
    return found
