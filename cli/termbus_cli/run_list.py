"""The list of runs. Scripts and prompts ask for it often, so it needs no argument parser and imports little."""

import sys
from collections.abc import Collection, Iterator, Mapping

from termbus import Client
from termbus_cli.paused_groups import paused_groups
from termbus_cli.printing import command_line, format_duration, format_time, print_notice, print_table, signal_or_code
from termbus_contracts.operations.catalog import ListRuns
from termbus_contracts.runs import Run

RECENT = 50
# The most that one request may ask for.
_PAGE_SIZE = 1000
_MAX_QUESTION = 60


def fetch_runs(client: Client, request: ListRuns, limit: int | None) -> tuple[list[Run], bool]:
    """The newest runs that match, and whether there are more."""
    runs: list[Run] = []
    while True:
        request.limit = _PAGE_SIZE if limit is None else min(limit - len(runs), _PAGE_SIZE)
        page = client.call(request)
        runs += page.runs
        request.cursor = page.cursor
        if page.cursor is None or len(runs) == limit:
            return runs, page.cursor is not None


def recent_runs(client: Client, request: ListRuns) -> tuple[list[Run], bool]:
    """The newest runs and all older ones that are still running, and whether there are more."""
    runs, more = fetch_runs(client, request, RECENT)
    if more and (not request.status or "running" in request.status):
        request.status, request.cursor = ["running"], None
        shown = {run.id for run in runs}
        runs += [run for run in fetch_runs(client, request, None)[0] if run.id not in shown]
    return runs, more


def print_runs(client: Client, runs: list[Run], more: bool) -> None:
    headings = ("ID", "KIND", "STATUS", "EXIT", "CREATED", "TIME", "NAME", "COMMAND")
    if runs:
        print_table(
            headings, _rows_for_a_person(runs, paused_groups(client, runs)) if sys.stdout.isatty() else map(_row, runs)
        )
    if sys.stdout.isatty() and (more or not runs):
        print_notice(
            "there are older runs: see `termbus ls --all`" if runs else "no runs: start one with `termbus run` or `new`"
        )


def waits_for(run: Run, known: Mapping[str, Run], paused: Collection[str] = ()) -> str | None:
    """What a queued run waits for, or what a running one does that is unusual. A run in `known` goes by its name."""
    if run.substate == "waiting":
        asks = run.attention.text[:_MAX_QUESTION] if run.attention else ""
        return f"waits for input: {asks}" if asks else "waits for input"
    if run.retry_at:
        return f"waits for try {run.attempt + 1} of {run.retries + 1}"
    if run.attempt > 1 and not run.ended:
        return f"try {run.attempt} of {run.retries + 1}"
    names = [known[it].name if it in known else it.replace("group:", "group ", 1) for it in run.blocked_by]
    if run.status == "queued" and run.group in paused:
        names = [*(name for name in names if name != f"group {run.group}"), f"paused group {run.group}"]
    return f"waits for {', '.join(names)}" if names else None


def _rows_for_a_person(runs: list[Run], paused: Collection[str]) -> Iterator[tuple[object, ...]]:
    """Steps stand under their task, in the order that they run. A queued run says what it waits for."""
    by_id = {run.id: run for run in runs}
    steps: dict[str, list[Run]] = {}
    for run in reversed(runs):
        if run.parent and _is_step_of(run, by_id.get(run.parent)):
            steps.setdefault(run.parent, []).append(run)
    for run in runs:
        if not _is_step_of(run, by_id.get(run.parent or "")):
            yield _row(run, note=waits_for(run, by_id, paused))
            for step in (own := steps.get(run.id, [])):
                yield _row(step, "└ " if step is own[-1] else "├ ", waits_for(step, by_id, paused))


def _is_step_of(run: Run, task: Run | None) -> bool:
    """A task that was removed may have left its steps, and its id to a run that is a step itself."""
    return task is not None and task.parent is None


def _row(run: Run, indent: str = "", note: str | None = None) -> tuple[object, ...]:
    command = command_line(run.argv)
    times = format_time(run.created_at), format_duration(run)
    return (
        run.id,
        run.kind,
        run.status,
        signal_or_code(run),
        *times,
        indent + run.name,
        f"({note}) {command}" if note else command,
    )
