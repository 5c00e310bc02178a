"""Showing steps that run at the same time.

On a terminal their lines are merged as they come. A pipe or a file gets each step's bytes unchanged, one step after
another, so that it holds the same on every run. What a later step prints meanwhile waits in a temporary file.
"""

import os
import pickle
import queue
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from typing import IO

from termbus import Gap, Handle
from termbus_cli import console
from termbus_cli.display import STDERR, STDOUT, Display
from termbus_cli.merged_display import MergedDisplay
from termbus_cli.merged_lines import MergedLines
from termbus_cli.printing import print_gap, print_notice
from termbus_cli.stdin_forwarder import StdinForwarder
from termbus_cli.tries import RetryNotices
from termbus_contracts.config import MIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.events import Chunk
from termbus_contracts.runs import Run

# Each step that is followed takes a thread and some sockets. Any further ones are read from their logs later.
_MAX_FOLLOWED = 48
# How soon a quiet step notices that its turn has come, and how soon the detach key is noticed.
_POLL_SECONDS = 0.1
# Past this, a step that is ahead of its turn is not read, and so waits.
_MAX_WAITING_BYTES = 256 * MIB


class ParallelSteps:
    def __init__(self, steps: Sequence[Handle], notices: Callable[[Run], list[str]]) -> None:
        """`notices` gives what to tell the user as soon as a step has ended."""
        self._steps = steps
        self._notices = notices
        self._terminals = [descriptor for descriptor in (STDOUT, STDERR) if os.isatty(descriptor)]
        lines = MergedLines({step.id: step.run.name for step in steps})
        self._merged = MergedDisplay(lines, next(iter(self._terminals), None))
        self._turns = [threading.Event() for _ in range(len(steps) + 1)]
        self._turns[0].set()
        self._results: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()
        self._left = False
        self.had_gaps = False

    def watch(self, keys: StdinForwarder | None) -> None:
        """Until all have ended, or the detach key is pressed."""
        started = ended = 0
        with ExitStack() as stack:
            if keys:
                stack.enter_context(console.raw_mode())
                stack.enter_context(keys.forwarding(self._type))
            stack.callback(setattr, self, "_left", True)
            while ended < len(self._steps) and not (keys and keys.detached.is_set()):
                while started < min(ended + _MAX_FOLLOWED, len(self._steps)):
                    threading.Thread(target=self._show_step, args=(started,), daemon=True).start()
                    started += 1
                with suppress(queue.Empty):
                    if error := self._results.get(timeout=_POLL_SECONDS):
                        raise error
                    ended += 1

    def _type(self, data: bytes) -> None:
        """Keys go to the step whose unfinished line is shown, or else to the first that is running."""
        asking = self._merged.asking
        running = [step for step in self._steps if step.run.status == "running" and step.run.takes_input]
        if step := min(running, key=lambda step: step.id != asking, default=None):
            # It may have ended at this very moment.
            with suppress(TermbusError):
                step.write(data)

    def _show_step(self, index: int) -> None:
        step, turn = self._steps[index], self._turns[index]
        try:
            with (
                Display(pty=step.run.pty and STDOUT not in self._terminals) as display,
                tempfile.SpooledTemporaryFile(MIB) as waiting,
            ):
                for chunk in self._chunks_for_files(step):
                    if chunk:
                        pickle.dump(chunk, waiting)
                    if waiting.tell() > _MAX_WAITING_BYTES:
                        turn.wait()
                    if turn.is_set():
                        _show_and_empty(waiting, display)
                turn.wait()
                _show_and_empty(waiting, display)
        except Exception as error:
            self._results.put(error)
        else:
            self._turns[index + 1].set()
            self._results.put(None)

    def _chunks_for_files(self, step: Handle) -> Iterator[Chunk | None]:
        """Follow the step, and deal with all but the output for pipes and files. None comes while there is none."""
        retries = RetryNotices()
        with closing(step.follow(heartbeat=_POLL_SECONDS)) as items:
            for item in items:
                if self._left:
                    return
                if isinstance(item, Gap):
                    self.had_gaps = True
                    with self._merged.above_unfinished_line():
                        print_gap(step.run, item)
                elif not isinstance(item, Chunk):
                    for notice in retries.take(item) if isinstance(item, Run) else ():
                        with self._merged.above_unfinished_line():
                            print_notice(f"{step.run.name}: {notice}")
                    yield None
                elif (STDERR if item.stream == "stderr" else STDOUT) not in self._terminals:
                    yield item
                else:
                    self._merged.show(step.id, item)
                    yield None
        self._merged.end(step.id)
        for notice in self._notices(step.run):
            with self._merged.above_unfinished_line():
                print_notice(notice)


def _show_and_empty(waiting: IO[bytes], display: Display) -> None:
    end = waiting.tell()
    waiting.seek(0)
    while waiting.tell() < end:
        display.show(pickle.load(waiting))
    waiting.seek(0)
    waiting.truncate()
