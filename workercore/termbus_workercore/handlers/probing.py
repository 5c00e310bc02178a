"""The request that waits for a run to be ready."""

import asyncio

from termbus_contracts.stack_plans import AwaitReady, Readiness
from termbus_workercore.handlers.request_context import HANDLERS, RequestContext
from termbus_workercore.probes.readiness import ReadinessCheck

_checks: dict[str, ReadinessCheck] = {}
"""By the run's uid. A broker that has been replaced asks again, and then shares the check that is going on."""


@HANDLERS.register(AwaitReady)
async def await_ready(context: RequestContext, request: AwaitReady) -> Readiness:
    if (run := context.running) is None:
        # For a run that this worker does not know, this raises UNAVAILABLE.
        _ = context.summary
        return Readiness(False)
    if run.life.process is None:
        await asyncio.shield(run.ended)
        return Readiness(False)
    check = _checks.get(run.uid)
    if check is None or check.answer.done() or check.probe != request.probe:
        check = _checks[run.uid] = ReadinessCheck(context.worker, run, request.probe, replaces=check)
        check.task.add_done_callback(lambda _: _checks.pop(run.uid) if _checks.get(run.uid) is check else None)
    return await asyncio.shield(check.answer)
