"""`stack logs`: what a stack's processes have printed, through their restarts."""

from collections.abc import Sequence
from typing import NamedTuple

from termbus import Client
from termbus_cli.log_reading import Selection
from termbus_cli.merged_output import MergedOutput
from termbus_cli.signals import exit_on_signals
from termbus_cli.stack_view.feed import EARLIER_RUNS, StackFeed, newest_runs
from termbus_cli.stack_view.members import label_of, members
from termbus_cli.stack_view.place import Place, pinned
from termbus_cli.stack_view.threads import completes, in_thread
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.stacks import StackStatus
from termbus_contracts.runs import Run


class _History(NamedTuple):
    listed: list[Run]
    """The stack's newest runs, newest first."""
    selected: dict[str, list[Run]]
    """Those to print, by member and oldest first."""


def print_logs(
    client: Client,
    names: Sequence[str],
    place: Place,
    selection: Selection,
    *,
    follow: bool,
    plain: bool,
    timestamps: bool,
) -> None:
    status = client.stack_status(**place)
    known = members(status)
    if unknown := [name for name in names if name not in known]:
        cause = f"the stack in {status.root} has no process {unknown[0]!r}"
        raise TermbusError("NOT_FOUND", f"{cause}: use one of {', '.join(known)}")
    labels = names or list(known)
    listed, runs = _read_history(client, status, labels, selection)
    with exit_on_signals(), MergedOutput(client, labels, selection, plain=plain, timestamps=timestamps) as output:
        if not follow:
            output.show_logs(runs)
            return
        feed = StackFeed(client, output, names or None, listed)
        feed.assume(status, labels)
        feed.show_logs(runs)
        following = in_thread(lambda: feed.follow(pinned(place, status.root)))
        completes(following, unless=output.check)
        following.result()


def _read_history(client: Client, status: StackStatus, labels: Sequence[str], selection: Selection) -> _History:
    """Each member's runs since it was brought up or since the selected time. Last lines are those of one run."""
    infos, history = members(status), _History([], {})
    unfinished = {label for label in labels if infos[label].run}
    for run in newest_runs(client, status.root):
        history.listed.append(run)
        if (label := label_of(status, run)) in unfinished:
            if selection.since is not None and run.ended_at is not None and run.ended_at < selection.since:
                unfinished.remove(label)
                continue
            (runs := history.selected.setdefault(label, [])).insert(0, run)
            if selection.lines is not None or (selection.since is None and len(runs) > infos[label].restarts):
                unfinished.remove(label)
        if not unfinished and len(history.listed) >= EARLIER_RUNS:
            break
    return history
