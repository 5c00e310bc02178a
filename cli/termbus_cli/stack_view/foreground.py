"""`stack up` in the foreground: it shows the stack's output, and takes down what it started when it is told to leave.

A signal is only noted, and acted on once the broker has said what was started. All printing is done by other threads,
so a reader that has stalled cannot keep the processes up.
"""

import math
import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from termbus import Client
from termbus_cli import console
from termbus_cli.display import STDOUT
from termbus_cli.log_reading import Selection
from termbus_cli.merged_lines import prefix_width
from termbus_cli.merged_output import MergedOutput
from termbus_cli.printing import terminal_size
from termbus_cli.signals import handle_signals
from termbus_cli.stack_view.feed import EARLIER_RUNS, StackFeed, newest_runs
from termbus_cli.stack_view.members import label_of, members
from termbus_cli.stack_view.place import Place, pinned
from termbus_cli.stack_view.threads import completes, in_thread
from termbus_contracts.errors import TermbusError
from termbus_contracts.exit_codes import SIGNALLED
from termbus_contracts.operations.stacks import StackChange, StackStatus
from termbus_contracts.runs import Run

_BROKEN_PIPE_CODE = SIGNALLED + 13
# Narrower than this, programs draw nothing that can be read.
_MIN_COLS = 20
# Whoever sends SIGTERM expects an exit, also if the reader has stalled. A person can press Ctrl+C again.
_LAST_OUTPUT_SECONDS = 5.0


def up_in_foreground(client: Client, names: Sequence[str], place: Place, options: dict[str, Any]) -> int:
    """Return the exit code. `options` are for `stack_up`."""
    before = _status_before(client, place)
    earlier = list(islice(newest_runs(client, before.root), EARLIER_RUNS)) if before else []
    live = _live_runs(client, before) if before else []
    cols, rows = terminal_size()
    if os.isatty(STDOUT):
        cols = max(cols - prefix_width(members(before) if before else names), _MIN_COLS)
    signals: list[int] = []
    with handle_signals([signal.SIGINT, *console.TERMINATING_SIGNALS], signals.append):
        change = client.stack_up(names, **place, **options, cols=cols, rows=rows, wait=False)
        started = _started(change, before)
        labels = [label for label in members(change) if not names or label in (*names, *started)]
        with MergedOutput(client, labels, Selection(lines=0)) as output:
            feed = StackFeed(client, output, labels if names else None, earlier)
            return _Foreground(client, output, feed, change, started, pinned(place, change.root), signals).show(live)


def _status_before(client: Client, place: Place) -> StackStatus | None:
    try:
        return client.stack_status(**place)
    except TermbusError as error:
        # The files are read with no regard to this shell's environment, so whether they will do is for `up` to say.
        if error.code != "INVALID":
            raise
        return None


def _live_runs(client: Client, status: StackStatus) -> list[Run]:
    return client.runs(stack=status.root, status=["queued", "running"], limit=None)


def _started(change: StackChange, before: StackStatus | None) -> list[str]:
    """The processes that the request started, and the tasks that run for their sake."""
    busy = ("blocked", "starting")
    earlier = [it.name for it in before.tasks if it.state in busy] if before else []
    tasks = [it for it in change.tasks if it.state in busy and it.name not in earlier]
    return [label for label, it in members(change).items() if label in change.started or it in tasks]


class _Foreground:
    def __init__(
        self,
        client: Client,
        output: MergedOutput,
        feed: StackFeed,
        change: StackChange,
        started: list[str],
        place: Place,
        signals: list[int],
    ) -> None:
        self._client = client
        self._output = output
        self._feed = feed
        self._change = change
        self._started = started
        self._place = place
        self._signals = signals

    def show(self, live: Sequence[Run]) -> int:
        following = in_thread(lambda: self._follow(live))
        try:
            if completes(following, unless=self._is_told_to_leave):
                return self._exit_code(following.result())
        except (TermbusError, OSError) as error:
            self._take_down()
            if self._signals:
                return SIGNALLED + self._signals[0]
            if isinstance(error, BrokenPipeError):
                return _BROKEN_PIPE_CODE
            raise
        self._take_down()
        return SIGNALLED + self._signals[0]

    def _follow(self, live: Sequence[Run]) -> StackStatus:
        change, shown = self._change, self._feed.shown(self._change)
        for warning in change.warnings:
            self._output.notice(warning)
        untouched = [label for label in shown if label not in self._started]
        self._feed.assume(change, untouched)
        self._feed.show_logs({label: [run] for run in live if (label := label_of(change, run)) in shown})
        if already := [it.name for it in change.processes if it.name in untouched]:
            self._output.notice(f"already up, and left so by Ctrl+C: {', '.join(already)}")
        self._feed.update(change)
        return self._feed.follow(self._place)

    def _is_told_to_leave(self) -> bool:
        self._output.check()
        return bool(self._signals)

    def _exit_code(self, status: StackStatus) -> int:
        infos = members(status)
        return int(any(infos[label].state in ("failed", "blocked") for label in self._feed.shown(status)))

    def _take_down(self) -> None:
        if not self._change.started:
            return
        if self._signals == [signal.SIGINT]:
            in_thread(lambda: self._output.notice("stopping. Press Ctrl+C again to kill"))
        stopping = in_thread(self._stop)
        # SIGTERM and SIGHUP often come twice for one cause: from a parent, and to the whole process group.
        if not completes(stopping, unless=lambda: signal.SIGINT in self._signals[1:]):
            self._kill()
            if not completes(stopping, unless=lambda: self._signals[1:].count(signal.SIGINT) > 1):
                return
        status, count = stopping.result(), len(self._signals)
        deadline = math.inf if signal.SIGINT in self._signals else time.monotonic() + _LAST_OUTPUT_SECONDS

        def print_the_rest() -> None:
            self._feed.update(status)
            self._feed.drain(status.root)

        def is_time_to_leave() -> bool:
            self._output.check()
            return len(self._signals) > count or time.monotonic() > deadline

        # Its terminal or its reader may be gone.
        with suppress(OSError):
            completes(in_thread(print_the_rest), unless=is_time_to_leave)

    def _stop(self) -> StackStatus:
        status = self._client.stack_status(**self._place)
        # Another `up` may have taken some out of the stack, and no names at all would mean all of it.
        names = [it.name for it in status.processes if it.name in self._change.started]
        return self._client.stack_down(names, **self._place, keep_dependants=True) if names else status

    def _kill(self) -> None:
        for run in _live_runs(self._client, self._change):
            if label_of(self._change, run) in self._started:
                in_thread(partial(self._client.kill, run.id))
