"""Requests that create, await, stop and forget runs."""

from msgspec import structs

from termbus_broker.catalog.runs import Entry
from termbus_broker.fleet import out_of_reach
from termbus_broker.handlers.call import Call
from termbus_broker.parts import Parts
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.fields import Done, Signal
from termbus_contracts.operations.catalog import Get, Remove, Rename, Rerun, Shutdown, Stop, Wait
from termbus_contracts.runs import Run, RunSpec

# A worker answers a stop after it has sent the final report, which is repeated until it arrives.
_REPORT_SECONDS = 5.0


async def run(call: Call, spec: RunSpec) -> Run:
    admission = call.parts.admission
    return await admission.once(call.key, lambda: admission.submit(spec, call.key))


def get(call: Call, request: Get) -> Run:
    return call.parts.registry.get(request.id).run


async def wait(call: Call, request: Wait) -> Run:
    entry = call.parts.registry.get(request.id)
    if not await call.parts.registry.until(entry, lambda: entry.run.ended, request.timeout):
        raise TermbusError("TIMEOUT", f"run {request.id} is still {entry.run.status} after {request.timeout:g} s")
    return entry.run


async def stop(call: Call, request: Stop) -> Run:
    return await stop_run(call.parts, call.parts.registry.get(request.id), request.first_signal)


async def stop_run(parts: Parts, entry: Entry, first_signal: Signal | None = None) -> Run:
    if entry.run.ended:
        return entry.run
    if worker := entry.run.worker:
        await parts.fleet.ask(worker, Stop(entry.run.id, first_signal), entry.uid)
        if not await parts.registry.until(entry, lambda: entry.run.ended, _REPORT_SECONDS):
            raise out_of_reach(worker)
    else:
        stop_queued(parts, [entry], "stop", "stopped on request")
    return entry.run


def stop_queued(parts: Parts, entries: list[Entry], reason: str, message: str) -> None:
    """Stop those that no worker has yet. The latest go first, so that none of them is skipped instead."""
    for entry in reversed(entries):
        if not entry.instance and not entry.run.ended:
            parts.dispatcher.end(entry, "stopped", reason, message)
    parts.dispatcher.advance()


async def rerun(call: Call, request: Rerun) -> Run:
    return await call.parts.admission.once(call.key, lambda: _rerun(call, request))


async def _rerun(call: Call, request: Rerun) -> Run:
    parts = call.parts
    entry = parts.registry.get(request.id)
    if (order := parts.registry.orders.find(entry.seq)) is None:
        raise TermbusError("CONFLICT", f"run {request.id} cannot be rerun: its spec was lost with a damaged catalog")
    old = entry.run
    spec = structs.replace(
        order.spec,
        id=None,
        name=old.name or None,
        after=[],
        backpressure=False,
        workspace=old.workspace,
        env=order.spec.env | request.env,
        cols=request.cols or old.cols or order.spec.cols,
        rows=request.rows or old.rows or order.spec.rows,
    )
    lacking = ", ".join(name for name in order.secrets if name not in spec.env)
    warnings = [printable(f"it lacks {lacking}, erased when {old.id} ended: pass them in `env`")] if lacking else []
    if old.kind == "terminal" and old.current_dir:
        try:
            return await parts.admission.submit(
                structs.replace(spec, cwd=old.current_dir), call.key, old.task, warnings
            )
        except TermbusError as error:
            # Its last folder may be gone, or outside the workspace.
            if error.code not in ("INVALID", "FORBIDDEN"):
                raise
    return await parts.admission.submit(spec, call.key, old.task, warnings)


async def remove(call: Call, request: Remove) -> Run:
    parts = call.parts
    entry = parts.registry.get(request.id)
    if not entry.run.ended and not request.force:
        raise TermbusError("CONFLICT", f"run {request.id} is {entry.run.status}: stop it first, or use `force`")
    await stop_run(parts, entry)
    if stored := parts.registry.by_uid(entry.uid):
        parts.dispatcher.remove(entry := stored)
        parts.db.commit()
    return entry.run


def rename(call: Call, request: Rename) -> Run:
    entry = call.parts.registry.get(request.id)
    call.parts.registry.change(entry, structs.replace(entry.run, name=printable(request.name)))
    call.parts.db.commit()
    return entry.run


def shutdown(call: Call, request: Shutdown) -> Done:
    call.parts.admission.closed = True
    stop_queued(call.parts, list(call.parts.registry.live.values()), "shutdown", "termbus was shut down")
    return Done()
