"""Requests that act on a live run."""

from collections.abc import Awaitable

from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.fields import Done
from termbus_contracts.launch import RunSummary
from termbus_contracts.operations.catalog import Stop
from termbus_contracts.operations.process import CloseStdin, Held, Hold, Input, Notify, Release, SendSignal, Typed
from termbus_contracts.workers import GetSubstate, SubstateNow
from termbus_runtime.requests import Delayed
from termbus_workercore.handlers.request_context import HANDLERS, RequestContext
from termbus_workercore.run.lifecycle import Cause

# A keystroke's reply and its echo compete for the same processes. A person waits for the echo, so the reply is delayed.
_KEYSTROKE_BYTES = 16
_ECHO_SECONDS = 0.001


@HANDLERS.register(Stop)
async def stop(context: RequestContext, request: Stop) -> RunSummary:
    if live := context.running:
        live.stop(Cause("stop", "stopped on request"), request.first_signal)
        await live.stopped()
        return live.summary()
    return context.summary


@HANDLERS.register(Input)
def type_input(context: RequestContext, request: Input) -> Typed | Delayed | Awaitable[Typed]:
    live = context.live
    typed = live.type(request)
    if isinstance(typed, Typed) and live.spec.on_pty and len(request.data) <= _KEYSTROKE_BYTES:
        return Delayed(typed, _ECHO_SECONDS)
    return typed


@HANDLERS.register(Notify)
def notify(context: RequestContext, request: Notify) -> Done:
    live = context.live
    live.substate.ask("notify", printable(request.text))
    # The run may end right after, and the broker must have seen it wait.
    live.reporter.report()
    return Done()


@HANDLERS.register(GetSubstate)
def get_substate(context: RequestContext, request: GetSubstate) -> SubstateNow:
    return SubstateNow(live.reporter.state.substate if (live := context.running) else None)


@HANDLERS.register(CloseStdin)
def close_stdin(context: RequestContext, request: CloseStdin) -> Done:
    live = context.live
    if live.spec.on_pty:
        raise TermbusError("CONFLICT", f"run {request.id} is on a PTY, which cannot be half closed: send ctrl+d")
    if live.io.input:
        live.io.input.close()
    return Done()


@HANDLERS.register(SendSignal)
def send_signal(context: RequestContext, request: SendSignal) -> Done:
    try:
        context.live.signal(request.signal)
    except PermissionError:
        raise TermbusError("FORBIDDEN", f"no permission to signal run {request.id}: it is another user's") from None
    return Done()


@HANDLERS.register(Hold)
def hold(context: RequestContext, request: Hold) -> Held:
    # A reader goes on acknowledging while it works through the last of an ended run's output.
    return live.hold(request) if (live := context.running) else Held()


@HANDLERS.register(Release)
def release(context: RequestContext, request: Release) -> Done:
    if live := context.running:
        live.release(request.viewer)
    return Done()
