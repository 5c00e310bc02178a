"""`stack logs`: what a stack's processes have printed, through their restarts."""

from collections import defaultdict
from collections.abc import Sequence

from termbus import Client
from termbus_cli.log_reading import Selection
from termbus_cli.merged_output import MergedOutput
from termbus_cli.signals import exit_on_signals
from termbus_cli.stack_view.feed import StackFeed
from termbus_cli.stack_view.members import label_of, members
from termbus_cli.stack_view.place import Place, pinned
from termbus_cli.stack_view.threads import completes, in_thread
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.stacks import StackStatus
from termbus_contracts.runs import Run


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
    labels, history = names or list(known), client.runs(stack=status.root, limit=None)
    runs = {label: runs for label, runs in _select(status, history, selection).items() if label in labels}
    with exit_on_signals(), MergedOutput(client, labels, selection, plain=plain, timestamps=timestamps) as output:
        if not follow:
            output.show_logs(runs)
            return
        feed = StackFeed(client, output, names or None, history)
        feed.assume(status, labels)
        feed.show_logs(runs)
        following = in_thread(lambda: feed.follow(pinned(place, status.root)))
        completes(following, unless=output.check)
        following.result()


def _select(status: StackStatus, history: Sequence[Run], selection: Selection) -> dict[str, list[Run]]:
    """Each member's runs since it was brought up or since the selected time, oldest first. Last lines are one run's."""
    by_label: defaultdict[str | None, list[Run]] = defaultdict(list)
    for run in reversed(history):
        by_label[label_of(status, run)].append(run)
    selected = {}
    for label, info in members(status).items():
        if selection.lines is not None:
            runs = by_label[label][-1:]
        elif selection.since is not None:
            runs = [run for run in by_label[label] if run.ended_at is None or run.ended_at >= selection.since]
        else:
            runs = by_label[label][-1 - info.restarts :]
        if runs:
            selected[label] = runs
    return selected
