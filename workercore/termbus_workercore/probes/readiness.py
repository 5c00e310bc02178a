"""Running a run's probe until it passes, its time is up, or the run ends."""

import asyncio
import time
from typing import Any

from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.stack_plans import Probe, Readiness
from termbus_workercore.context import WorkerContext
from termbus_workercore.live_run import LiveRun
from termbus_workercore.probes.command import CommandProber
from termbus_workercore.probes.http import HttpProber
from termbus_workercore.probes.output import OutputProber
from termbus_workercore.probes.port import PortProber
from termbus_workercore.probes.prober import Prober

# A request can come after the timeout, if the broker or the worker was away. The run may have been ready all along, so
# the probe's first try still gets this long.
_FIRST_TRY_SECONDS = 5.0


class ReadinessCheck:
    """One probe of one run. Any number of requests can wait for its answer."""

    def __init__(self, worker: WorkerContext, run: LiveRun, probe: Probe, replaces: "ReadinessCheck | None") -> None:
        self.probe = probe
        self.answer: asyncio.Future[Readiness] = asyncio.get_running_loop().create_future()
        self._prober = _make_prober(worker, run, probe)
        self.task = worker.tasks.start(self._check(replaces))
        """It ends after the answer, once the probe has left nothing behind."""

    async def _check(self, replaces: "ReadinessCheck | None") -> None:
        if replaces:
            if not replaces.answer.done():
                replaces.answer.set_exception(TermbusError("CONFLICT", "the run has been given another probe"))
            await asyncio.wait([replaces.task])
        prober = self._prober
        probing, timer = asyncio.create_task(prober.wait()), asyncio.create_task(self._time_out())
        try:
            endings: list[asyncio.Future[Any]] = [probing, timer, prober.run.ended, self.answer]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if not self.answer.done():
                self.answer.set_result(self._conclude(probing.result() if probing.done() else None))
        except Exception as error:
            self.answer.set_exception(error)
        finally:
            timer.cancel()
            ending = asyncio.create_task(self._end(probing))
            try:
                await asyncio.shield(ending)
            finally:
                # A worker that shuts down cancels this task just as the run ends, and must still leave no process.
                await ending

    async def _end(self, probing: asyncio.Task[bool]) -> None:
        probing.cancel()
        await asyncio.wait([probing])
        await self._prober.clean_up()

    async def _time_out(self) -> None:
        first_try_until = time.time() + min(self.probe.timeout, _FIRST_TRY_SECONDS)
        await asyncio.sleep(self._prober.started_at + self.probe.timeout - time.time())
        try:
            await asyncio.wait_for(self._prober.has_tried.wait(), first_try_until - time.time())
        except TimeoutError:
            return

    def _conclude(self, passed: bool | None) -> Readiness:
        """`passed` is None if the probe is still trying."""
        prober = self._prober
        if prober.run.ended.done():
            return Readiness(False)
        if passed:
            return Readiness(True)
        verdict = f"did not pass within {self.probe.timeout:g} s" if passed is None else "cannot pass"
        return Readiness(False, printable(f"its probe ({prober.subject}) {verdict}: {prober.last_result}"))


def _make_prober(worker: WorkerContext, run: LiveRun, probe: Probe) -> Prober:
    if probe.port is not None and not 0 < probe.port < 1 << 16:
        raise TermbusError("INVALID", f"a probe's port must be from 1 to 65535, not {probe.port}")
    port = PortProber(run, probe.port, worker.archive.folder.parent) if probe.port else None
    if probe.http is not None:
        return HttpProber(run, probe.http, port)
    if probe.output is not None:
        return OutputProber(run, probe.output, worker.config.limits.pattern_seconds)
    if probe.command:
        return CommandProber(run, probe.command)
    if port is None:
        raise TermbusError("INVALID", "a probe needs one of `port`, `http`, `output` and `command`")
    return port
