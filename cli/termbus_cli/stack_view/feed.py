"""A stack's output as it comes: every run of its members, with notices between the lines.

A status names only the latest run of each member, and one that crashes at once can come and go between two of them.
So a new run in a status is only the cue to list all the runs that have started since the last look.
"""

import threading
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import takewhile
from typing import Any

from termbus import Client
from termbus_cli.merged_output import MergedOutput
from termbus_cli.stack_view.members import label_of, members
from termbus_cli.stack_view.notices import Notices
from termbus_contracts.operations.catalog import ListRuns
from termbus_contracts.operations.stacks import StackStatus
from termbus_contracts.runs import Run

# A listing stops at the first run that it knows. It starts out knowing this many, in case the newest are removed.
EARLIER_RUNS = 25
_REMEMBERED_RUNS = 1000


def newest_runs(client: Client, root: str) -> Iterator[Run]:
    request = ListRuns(stack=root, limit=EARLIER_RUNS)
    while True:
        page = client.call(request)
        yield from page.runs
        if page.cursor is None:
            return
        request.cursor = page.cursor


class StackFeed:
    """`update` and `drain` may be called from any thread."""

    def __init__(
        self, client: Client, output: MergedOutput, labels: Collection[str] | None, earlier: Sequence[Run]
    ) -> None:
        """It shows the members with these `labels`, or else all. `earlier` has the newest runs that are no news."""
        self._client = client
        self._output = output
        self._labels = labels
        self._known = deque((run.id for run in earlier[:_REMEMBERED_RUNS]), _REMEMBERED_RUNS)
        self._latest_runs: set[str | None] = set()
        self._notices: dict[str, Notices] = {}
        self._updating = threading.Lock()
        self._printed = threading.Condition()
        """Guards the Notices, which the output's thread uses too."""

    def shown(self, status: StackStatus) -> list[str]:
        return [label for label in members(status) if self._labels is None or label in self._labels]

    def assume(self, status: StackStatus, labels: Collection[str]) -> None:
        """The state of these members is no news."""
        for label, info in members(status).items():
            if label in labels:
                self._notices_of(label).assume(info)

    def show_logs(self, runs: Mapping[str, Sequence[Run]]) -> None:
        """Print the output's selection of these earlier runs, and go on with the live ones."""
        for label, (*_, last) in runs.items():
            if not last.ended:
                self._notices_of(label).on_live_run(last)
        self._output.show_logs(runs, follow=True, on_end=self._on_end)

    def follow(self, place: Mapping[str, Any]) -> StackStatus:
        """Until nothing that is shown could run any more, and all is printed. It returns the last status."""
        with closing(self._client.follow_stack(**place)) as statuses:
            for status in statuses:
                self.update(status)
                infos = members(status)
                if not status.up or all(infos[label].state == "stopped" for label in self.shown(status)):
                    break
        self.drain(status.root)
        return status

    def update(self, status: StackStatus) -> None:
        infos, shown = members(status), self.shown(status)
        with self._updating:
            new_runs = self._new_runs(status)
            starts = [(label, run) for run in new_runs if (label := label_of(status, run)) in shown]
            with self._printed:
                # That one is ready is told before the starts that it has led to.
                for label in shown:
                    if infos[label].state == "ready" and label not in dict(starts):
                        self._notices_of(label).on_status(infos[label])
                for label, run in starts:
                    self._notices_of(label).on_new_run(run, infos[label])
                    self._output.follow(label, run.id, on_end=self._on_end)
                for label in shown:
                    self._notices_of(label).on_status(infos[label])

    def drain(self, root: str) -> None:
        """Wait until the runs that have ended are printed."""
        with self._printed:
            followed = self._unprinted()
        live = self._client.runs(stack=root, status=["queued", "running"], limit=None)
        ended = followed - {run.id for run in live}
        with self._printed:
            self._printed.wait_for(lambda: ended.isdisjoint(self._unprinted()))

    def _unprinted(self) -> set[str]:
        return {id for notices in self._notices.values() for id in notices.unprinted}

    def _new_runs(self, status: StackStatus) -> list[Run]:
        """Oldest first."""
        latest_runs = {it.run for it in members(status).values()}
        if latest_runs == self._latest_runs:
            return []
        known = set(self._known)
        runs = list(takewhile(lambda run: run.id not in known, newest_runs(self._client, status.root)))[::-1]
        self._known.extendleft(run.id for run in runs)
        self._latest_runs = latest_runs
        return runs

    def _notices_of(self, label: str) -> Notices:
        if label not in self._notices:
            self._notices[label] = Notices(label, self._output.notice)
        return self._notices[label]

    def _on_end(self, id: str, run: Run | None) -> None:
        with self._printed:
            for notices in self._notices.values():
                notices.on_printed(id, run)
            self._printed.notify_all()
