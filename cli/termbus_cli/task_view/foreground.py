"""Showing a task from its first step to its end, and working out the exit code."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress

from termbus import Client, Handle, OlderServices
from termbus_cli import console
from termbus_cli.job_control import BROKEN_PIPE_CODE, JobControl
from termbus_cli.paused_groups import print_if_paused, print_if_queued
from termbus_cli.piped_foreground import reaches_relay
from termbus_cli.printing import print_notice
from termbus_cli.stdin_forwarder import StdinForwarder, read_or_interrupt
from termbus_cli.task_view.parallel import ParallelSteps
from termbus_cli.task_view.stages import stages
from termbus_cli.terminal_relay import TerminalRelay
from termbus_cli.viewer import DETACH_KEY, Viewer, interactive, key_byte, print_detached
from termbus_contracts.errors import TermbusError
from termbus_contracts.exit_codes import NO_RESULT
from termbus_contracts.runs import Run


class TaskForeground:
    def __init__(
        self, client: Client, task: Handle, *, forward_stdin: bool, piped: bool, relay: TerminalRelay | None
    ) -> None:
        """`piped` steps wait for this reader, and reach the user's terminal through the `relay`."""
        self._relay = relay
        self._client = client
        self._task = task
        self._handles = {handle.id: handle for handle in (*_steps(client, task, backpressure=piped), task)}
        self._job = JobControl(list(self._handles.values()))
        detach_key = key_byte(DETACH_KEY) if interactive() else b""
        self._stdin = StdinForwarder(detach_key, self._read_input) if forward_stdin else None
        self._showing_steps = len(self._handles) > 1
        self._output_complete = True

    def show(self) -> int:
        """Returns the exit code: the task's own, or that of the step that failed."""
        try:
            with self._job.stop_on_exit(), console.on_suspend(self._job.suspended):
                for stage in stages([handle.run for handle in self._handles.values()]):
                    self._show_stage([self._handles[run.id] for run in stage])
                    if self._stdin and self._stdin.detached.is_set():
                        print_detached(self._running(stage))
                        return NO_RESULT
        except BrokenPipeError:
            return BROKEN_PIPE_CODE
        run = self._task.run
        self._job.report(run)
        complete = self._output_complete and not any(handle.run.incomplete for handle in self._handles.values())
        deciding = self._handles.get(run.failed_step or "", self._task).run
        return self._job.exit_code(deciding, output_complete=complete)

    def _show_stage(self, steps: Sequence[Handle]) -> None:
        self._showing_steps = self._task not in steps
        for step in steps:
            self._announce(step)
            if self._stdin and not self._takes_stdin(step):
                threading.Thread(target=self._end_stdin_unless_relayed, args=(step,), daemon=True).start()
        if len(steps) > 1:
            parallel = ParallelSteps(steps, self._notices)
            parallel.watch(self._stdin if interactive() and any(step.run.pty for step in steps) else None)
            self._output_complete &= not parallel.had_gaps
            return
        (step,) = steps
        viewer = Viewer(self._client, step, self._stdin if self._takes_stdin(step) else None)
        run = viewer.watch(attaching=False)
        self._output_complete &= not viewer.had_gaps
        if step is not self._task and run.ended:
            for notice in self._notices(run):
                print_notice(notice)

    def _takes_stdin(self, step: Handle) -> bool:
        """Piped input is for the task itself, and an earlier step would use it up. Keys are for any step."""
        return (step.run.pty or not self._relay) if os.isatty(0) else step is self._task

    def _end_stdin_unless_relayed(self, step: Handle) -> None:
        """A step that read its stdin would wait for ever. This waits for as long as the step is queued."""
        if not (self._relay and self._relay.is_stdin and reaches_relay(self._client, step.id, self._relay)):
            with suppress(TermbusError):
                step.write_eof()

    def _read_input(self) -> bytes:
        """Ctrl+C stops the task until its own command runs. As a key it would reach a step alone, or wait unread."""
        return read_or_interrupt(self._job.interrupt, lambda: self._showing_steps or self._task.run.status == "queued")

    def _announce(self, step: Handle) -> None:
        run = step.refresh()
        if len(self._handles) == 1:
            print_if_queued(self._client, run)
        elif run.started_at or not run.ended:
            print_notice(f"{run.name} (run {run.id})")
            print_if_paused(self._client, run)

    def _notices(self, step: Run) -> list[str]:
        """What an ended step's output does not show."""
        notices = [f"{step.name}: {warning}" for warning in step.warnings]
        if step.incomplete:
            notices.append(f"{step.name}: some of its input or output may be missing")
        if step.status not in ("succeeded", "skipped") and not (self._job.interrupted and step.reason == "stop"):
            notices.append(f"{step.name} {step.status}: {step.message or step.reason}")
        return notices

    def _running(self, stage: list[Run]) -> Run:
        runs = [self._handles[run.id].run for run in stage]
        return next((run for run in runs if not run.ended), self._task.run)


def _steps(client: Client, task: Handle, *, backpressure: bool = False) -> list[Handle]:
    """The task's steps, each after those that it needs."""
    if not task.run.after:
        return []
    try:
        steps = reversed(client.runs(parent=task.id, limit=None))
        return [client.handle(step.id, backpressure=backpressure) for step in steps]
    except OlderServices:
        # They have no `parent`, but what a task comes after is either a step or not a task.
        earlier = [handle for id in task.run.after if (handle := client.handle(id)).run.task]
        return list({step.id: step for handle in earlier for step in (*_steps(client, handle), handle)}.values())
