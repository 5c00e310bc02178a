"""Requests that create, stop and forget runs."""

from termbus_broker.handlers.call import HANDLERS, Call
from termbus_broker.handlers.stopping import stop_queued, stop_run
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Done, given_name
from termbus_contracts.operations.catalog import Get, Remove, Rename, Shutdown, Stop
from termbus_contracts.runs import Run, RunSpec


@HANDLERS.register(RunSpec)
async def run(call: Call, spec: RunSpec) -> Run:
    admission = call.broker.admission
    return await admission.once(call.key, lambda: admission.submit(spec, call.key))


@HANDLERS.register(Get)
def get(call: Call, request: Get) -> Run:
    return call.broker.registry.get(request.id).run


@HANDLERS.register(Stop)
async def stop(call: Call, request: Stop) -> Run:
    return await stop_run(call.broker, call.broker.registry.get(request.id), request.first_signal)


@HANDLERS.register(Remove)
async def remove(call: Call, request: Remove) -> Run:
    broker = call.broker
    entry = broker.registry.get(request.id)
    if not entry.run.ended and not request.force:
        raise TermbusError("CONFLICT", f"run {request.id} is {entry.run.status}: stop it first, or use `force`")
    if request.force:
        await stop_run(broker, entry)
    if stored := broker.registry.by_uid(entry.uid):
        broker.dispatcher.remove(entry := stored)
        broker.db.commit()
    return entry.run


@HANDLERS.register(Rename)
def rename(call: Call, request: Rename) -> Run:
    entry = call.broker.registry.get(request.id)
    call.broker.registry.rename(entry, given_name(request.name))
    call.broker.db.commit()
    return entry.run


@HANDLERS.register(Shutdown)
def shutdown(call: Call, request: Shutdown) -> Done:
    call.broker.admission.closed = True
    call.broker.stack_planner.put_away()
    stop_queued(call.broker, list(call.broker.registry.live.values()), "shutdown", "termbus was shut down")
    return Done()
