"""Printing how stacks are doing, and why a process did not get ready."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from termbus import Client
from termbus_cli.printing import print_json, print_notice, print_table
from termbus_cli.stack_view.members import members
from termbus_contracts.errors import TermbusError
from termbus_contracts.events import Chunk
from termbus_contracts.operations.stacks import StackChange, StackStatus

# Enough for the end of a traceback.
_LAST_LINES = 20


def print_status(status: StackStatus, *, as_json: bool) -> None:
    if as_json:
        print_json(status)
    else:
        rows = [(label, it.state, it.restarts, it.port, it.run, it.message) for label, it in members(status).items()]
        print_table(("NAME", "STATE", "RESTARTS", "PORT", "RUN", "REASON"), rows)
    for warning in status.warnings:
        print_notice(warning)


def print_stacks(stacks: Sequence[StackStatus], *, as_json: bool) -> None:
    if as_json:
        print_json(stacks)
    elif stacks:
        rows = [(it.root, _count_states(it), "persist" if it.persist else None) for it in stacks]
        print_table(("ROOT", "PROCESSES", "PERSIST"), rows)
    else:
        print_notice("no stack is up")


def print_not_ready(client: Client, change: StackChange) -> None:
    """Each cause with its last lines, and then what was not started because of it."""
    failed = {label: it for label, it in members(change).items() if it.name in change.not_ready}
    for label, it in failed.items():
        if it.state == "blocked":
            continue
        outcome = "failed" if it in change.tasks else "did not get ready"
        retried = ", and is being restarted" if it.state in ("restarting", "starting") else ""
        print_notice(f"{label} {outcome}{retried}: {it.message or f'it is {it.state}'}")
        if it.run:
            # The run may have been removed, or its worker may be away.
            with suppress(TermbusError):
                _print_last_lines(client, label, it.run)
    for label, it in failed.items():
        if it.state == "blocked":
            print_notice(f"{label} was not started: {it.message}")
    if change.up:
        print_notice("the stack is still up: `termbus stack down` stops it")


def _count_states(status: StackStatus) -> str:
    return ", ".join(f"{count} {state}" for state, count in Counter(it.state for it in status.processes).items())


def _print_last_lines(client: Client, label: str, id: str) -> None:
    # Imported here, since a stack that comes up needs neither.
    from termbus_cli.log_reading import Selection, read_log
    from termbus_cli.merged_lines import MergedLines

    run, lines = client.get(id), MergedLines({id: label}, terminal=False)
    for item in read_log(client, run, *Selection(_LAST_LINES).span(client, run)):
        if isinstance(item, Chunk):
            sys.stderr.buffer.write(lines.feed(id, item.stream, item.data))
    sys.stderr.buffer.write(lines.end(id))
    sys.stderr.buffer.flush()
