"""Operations that wait for a run, signal it, stop it, or hold its lease."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from termbus._library.reader_lease import ReaderLease
from termbus._library.tracked_run import TrackedRun
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Signal
from termbus_contracts.operations.catalog import Get, Stop, Until, Wait
from termbus_contracts.operations.process import Resize, SendSignal
from termbus_contracts.runs import Run


async def refresh(tracked: TrackedRun) -> Run:
    """The run as it is now."""
    return tracked.update(await tracked.backend.call(Get(tracked.run.id)))


async def wait(tracked: TrackedRun, timeout: float | None = None, *, until: Until = "ended") -> Run:
    """The run, once it has ended or has the substate `until`. Past `timeout` this raises TIMEOUT, and it goes on."""
    run = tracked.run
    return run if run.ended else tracked.update(await tracked.backend.call(Wait(run.id, timeout, until)))


async def stop(tracked: TrackedRun, first_signal: Signal | None = None) -> Run:
    """Send the run and its steps their stop signals in turn, and return once their whole process trees are gone."""
    run = tracked.run
    # A task ends as soon as one of its steps fails, and others may still be running.
    if run.ended and not run.failed_step:
        return run
    return tracked.update(await tracked.backend.call(Stop(run.id, first_signal)))


async def kill(tracked: TrackedRun) -> Run:
    """End the run's whole process tree at once, with no chance to clean up."""
    return await stop(tracked, "SIGKILL")


async def signal(tracked: TrackedRun, name: Signal) -> None:
    """Signal the run's process group: on a PTY, the one in the foreground."""
    await tracked.backend.call(SendSignal(tracked.run.id, name))


async def resize(tracked: TrackedRun, cols: int, rows: int) -> None:
    """Set the size of the run's PTY."""
    await tracked.backend.call(Resize(tracked.run.id, cols, rows))


async def interrupt(tracked: TrackedRun) -> None:
    """Stop the run with SIGINT first, on behalf of a caller that is about to raise an error."""
    # The caller's error says more than one from here would.
    with suppress(TermbusError):
        await stop(tracked, "SIGINT")


@asynccontextmanager
async def interrupt_on_error(tracked: TrackedRun) -> AsyncIterator[None]:
    """Stop the run as Ctrl+C would if anything ends the block early: Ctrl+C itself, cancellation or an error."""
    try:
        yield
    except GeneratorExit:
        # The coroutine is being garbage-collected, and may not await any more.
        raise
    except BaseException:
        await interrupt(tracked)
        raise


def can_wait_for_reader(run: Run) -> bool:
    return not (run.detached or run.retries)


def start_lease(tracked: TrackedRun, seconds: float) -> None:
    """Become the reader of a run that was started with `backpressure`. The worker learns of it at the first renewal."""
    if not tracked.run.ended and can_wait_for_reader(tracked.run):
        tracked.lease = ReaderLease(tracked.backend, tracked.run.id, seconds, partial(stop_reading, tracked))


async def renew_lease(tracked: TrackedRun, seconds: float) -> None:
    """For a run started with `backpressure`: let it outlast a dead or suspended reader by `seconds`, from now on."""
    if lease := tracked.lease:
        lease.set_duration(seconds)
        await lease.renew()
    elif not tracked.run.ended:
        raise TermbusError("CONFLICT", f"run {tracked.run.id} was not started by this handle with `backpressure`")


async def stop_reading(tracked: TrackedRun) -> None:
    """Give up the lease, and stop the run if it is still live."""
    lease, tracked.lease = tracked.lease, None
    with suppress(TermbusError):
        # Releasing gives the run its true reason. Stopping waits for its end, and also covers a queued run.
        if lease:
            await lease.release()
        await stop(tracked)
