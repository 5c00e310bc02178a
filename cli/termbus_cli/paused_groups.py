"""Telling a person that a queued run's group is paused, which the Run itself does not say."""

import os
from collections.abc import Iterable

from termbus import Client
from termbus_cli.printing import command_line, print_notice
from termbus_contracts.errors import TermbusError
from termbus_contracts.runs import Run


def paused_groups(client: Client, runs: Iterable[Run]) -> set[str]:
    """The paused groups that any of these runs is queued in. It costs a request only if one is queued in a group."""
    if not (names := {run.group for run in runs if run.group and run.status == "queued"}):
        return set()
    try:
        return {group.name for group in client.groups() if group.paused and group.name in names}
    except TermbusError:
        # Older services pause nothing, and a hint is no reason for a verb to fail.
        return set()


def print_if_paused(client: Client, run: Run) -> bool:
    for name in (paused := paused_groups(client, [run])):
        resume = command_line(["termbus", "group", name, "--resume"])
        print_notice(f"run {run.id} is queued, and its group {name} is paused: resume it with `{resume}`")
    return bool(paused)


def print_if_queued(client: Client, run: Run) -> None:
    """A pause has no end of its own, so unlike an ordinary wait it is also told where stderr is a file."""
    if not print_if_paused(client, run) and run.status == "queued" and os.isatty(2):
        processes = [it.removeprefix("process:") for it in run.blocked_by if it.startswith("process:")]
        waits = f" until the stack has {', '.join(processes)} ready: see `termbus stack logs -f`" if processes else ""
        print_notice(f"run {run.id} is queued{waits}")
