"""termbus show"""

import json
import sys

import click
import msgspec

from termbus import Client, OlderServices
from termbus_cli.arguments import any_run, find_run, json_option
from termbus_cli.printing import (
    command_line,
    format_duration,
    format_time,
    print_json,
    print_line,
    print_table,
    signal_or_code,
)
from termbus_cli.run_list import waits_for
from termbus_cli.safe_text import visible
from termbus_contracts.runs import Run

# These fields are bookkeeping for clients, and mean nothing to a person.
_HIDDEN_FIELDS = ("revision", "removed", "size_offset")
# These are left out while they have the value that nearly every run has.
_USUAL_VALUES = {"priority": 0, "retries": 0, "attempt": 1}
_LABEL_WIDTH = 14


@click.command("show")
@click.argument("id", shell_complete=any_run)
@json_option
def command(id: str, as_json: bool) -> None:
    """Show all about one run. At a terminal, a task is followed by its steps.

    \b
    Examples:
      termbus show build
      termbus show build --json | jq .result
    """
    with Client() as client:
        run = find_run(client, id)
        steps = _steps(client, run) if sys.stdout.isatty() and not as_json else []
    if as_json:
        print_json(run)
        return
    fields = msgspec.to_builtins(run) | {"argv": command_line(run.argv), "duration": format_duration(run)}
    for name, value in fields.items():
        if name not in _HIDDEN_FIELDS and value is not False and value not in (None, [], _USUAL_VALUES.get(name)):
            print_line(f"{name + ':':<{_LABEL_WIDTH}}{visible(_format_field(name, value))}")
    if steps:
        by_id = {step.id: step for step in steps}
        rows = [
            (it.name, it.id, it.status, signal_or_code(it), format_duration(it), waits_for(it, by_id) or it.message)
            for it in steps
        ]
        print_line("")
        print_table(("STEP", "ID", "STATUS", "EXIT", "TIME", "NOTE"), rows)


def _steps(client: Client, run: Run) -> list[Run]:
    try:
        return client.runs(parent=run.id, limit=None)[::-1]
    except OlderServices:
        return []


def _format_field(name: str, value: object) -> str:
    if name.endswith("_at") and isinstance(value, float):
        return format_time(value)
    if isinstance(value, list):
        return ("; " if name == "warnings" else ", ").join(value)
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    return "yes" if value is True else str(value)
