"""Operations that wait for runs, and that call for a person's attention."""

import os
from collections.abc import Sequence

from termbus._library.backend import Backend
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.catalog import MarkSeen, Until, Wait, WaitAny
from termbus_contracts.operations.process import MAX_NOTIFY_TEXT, Notify
from termbus_contracts.runs import Run


async def wait(backend: Backend, id: str, timeout: float | None = None, *, until: Until = "ended") -> Run:
    """The run, once it has ended or has the substate `until`. Past `timeout` this raises TIMEOUT, and it goes on."""
    return await backend.call(Wait(id, timeout, until))


async def wait_any(
    backend: Backend, ids: Sequence[str], timeout: float | None = None, *, until: Until = "ended"
) -> Run:
    """The first of the runs to end, or to have the substate `until`. Past `timeout` this raises TIMEOUT."""
    if isinstance(ids, str):
        raise TermbusError("INVALID", f'`ids` is a list, as in ["{ids}"]')
    return await backend.call(WaitAny(list(ids), timeout, until))


async def notify(backend: Backend, text: str = "", *, id: str | None = None) -> None:
    """Say that a run needs its user: by default the run that this process is in. It waits until it gets input."""
    if not (id := id or os.environ.get("TERMBUS_RUN_ID")):
        raise TermbusError("INVALID", "this is not inside a run, since TERMBUS_RUN_ID is not set: name the run")
    await backend.call(Notify(id, text[:MAX_NOTIFY_TEXT]))


async def mark_seen(backend: Backend, id: str, *, count: int | None = None) -> Run:
    """Set the run's `attention.seen` for every viewer, unless its `count` is past this one by now."""
    return await backend.call(MarkSeen(id, count))
