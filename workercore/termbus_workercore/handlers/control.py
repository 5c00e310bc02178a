"""Requests that act on a live run."""

from collections.abc import Awaitable

from termbus._internal.answering import Delayed
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Done
from termbus_contracts.operations.catalog import Stop
from termbus_contracts.operations.process import CloseStdin, Hold, Input, Release, SendSignal, Typed
from termbus_contracts.runs import Run
from termbus_workercore.handlers.asked import Asked

# The reply to a keystroke takes the same way as its echo, which a person is waiting for, and so lets that go first.
_KEYSTROKE_BYTES = 16
_ECHO_SECONDS = 0.001


async def stop(asked: Asked, request: Stop) -> Run:
    if live := asked.running:
        live.stop("stop", "stopped on request", request.first_signal)
        await live.stopped()
        return live.saved.run
    return asked.run


def type_input(asked: Asked, request: Input) -> Typed | Delayed | Awaitable[Typed]:
    typed = asked.live.type(request)
    if isinstance(typed, Typed) and asked.live.saved.run.pty and len(request.data) <= _KEYSTROKE_BYTES:
        return Delayed(typed, _ECHO_SECONDS)
    return typed


def close_stdin(asked: Asked, request: CloseStdin) -> Done:
    live = asked.live
    if live.saved.run.pty:
        raise TermbusError("CONFLICT", f"run {request.id} is on a PTY, which cannot be half closed: send ctrl+d")
    if live.input:
        live.input.close()
    return Done()


def send_signal(asked: Asked, request: SendSignal) -> Done:
    try:
        asked.live.signal(request.signal)
    except PermissionError:
        raise TermbusError("FORBIDDEN", f"no permission to signal run {request.id}: it is another user's") from None
    return Done()


def hold(asked: Asked, request: Hold) -> Done:
    # A reader goes on acknowledging while it works through the last of an ended run's output.
    if live := asked.running:
        live.hold(request)
    return Done()


def release(asked: Asked, request: Release) -> Done:
    if live := asked.running:
        live.release(request.viewer)
    return Done()
