"""The life of one process in a stack. Each function takes a Life and an event, and gives the next Life. No I/O.

    stopped, failed, exited ──► blocked ──► starting ──► ready ──► exited, failed
                                   ▲            │          │
          restarting, scheduled ───┘◄───────────┴──────────┘──► stopping ──► stopped, failed, blocked, scheduled

A process has a live run in `starting`, `ready` and `stopping`, and in no other state. A run is started only from
`blocked`, so there is never a second copy.
"""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from msgspec.structs import replace

from termbus_broker.catalog.stacks import Life, State
from termbus_broker.scheduling.stacks import self_writes
from termbus_contracts.backoff import GOOD_LIFE, next_delay
from termbus_contracts.runs import Run
from termbus_contracts.stack_plans import Probe, ProcessPlan

LIVE_STATES = ("starting", "ready", "stopping")
AT_REST = ("stopped", "failed", "exited")
_NOT_WATCHING = ("stopped", "scheduled", "blocked")

# With the usual delays, a process that crashes at once has had this many tries after a second and a half.
_TRIES_WAITED_FOR = 5
# After that many crashes, one with no probe is ready only once it has lived this long.
_PROBATION_SECONDS = 1.0


def goal(life: Life) -> State:
    """Its state, or the one that it has once its run has been stopped."""
    return life.after_stop if life.state == "stopping" else life.state


def start(life: Life, plan: ProcessPlan, request_key: str | None) -> Life:
    """Someone wants it to run afresh, whatever it is doing."""
    fresh = Life(state=life.state, run=life.run, uid=life.uid, ports=life.ports, request_key=request_key)
    starts = 0 if goal(life) == "stopped" else life.starts
    return _go_to(replace(fresh, starts=starts), "scheduled" if plan.schedule else "blocked")


def restart(life: Life, message: str | None, request_key: str | None = None) -> Life:
    """Run it again now, with no delay, also if it has a schedule."""
    life = replace(life, delay=0.0, short_lives=0, tries=0, overdue=False, was_ready=False, message=message)
    return _go_to(replace(life, request_key=request_key or life.request_key), "blocked")


def try_now(life: Life) -> Life:
    """Someone asks for a process that nobody was waiting for any longer. It may have been repaired since."""
    if not life.overdue:
        return life
    life = replace(life, overdue=False, was_ready=False)
    return _go_to(life, "blocked") if life.state == "restarting" else life


def stop(life: Life) -> Life:
    """This also disarms its restarts, its watch and its schedule."""
    return life if goal(life) == "stopped" else _go_to(replace(life, message=None), "stopped")


def on_time(life: Life, plan: ProcessPlan, now: float) -> Life:
    """A time that a sleeping machine has missed counts once, when it wakes."""
    if life.watch.restart_at and now >= life.watch.restart_at:
        life = replace(life, watch=replace(life.watch, delayed={}))
        return life if goal(life) in _NOT_WATCHING else restart(life, "its files changed")
    if life.state == "scheduled" and life.due_at is None and plan.schedule:
        return replace(life, due_at=next_time(plan.schedule, now))
    if life.state not in ("restarting", "scheduled") or life.due_at is None:
        return life
    clock_went_back = life.state == "restarting" and life.due_at > now + life.delay + 1
    return _go_to(life, "blocked") if now >= life.due_at or clock_went_back else life


def on_submitted(life: Life, plan: ProcessPlan, id: str, uid: str, now: float) -> Life:
    watch = self_writes.on_start(life.watch, now)
    return replace(_tried(life, now), state="starting", run=id, uid=uid, ports=plan.needs_free_ports, watch=watch)


def on_refused(life: Life, plan: ProcessPlan, message: str, now: float) -> Life:
    """No run could be made for it."""
    return _after_end(replace(_tried(life, now), message=message), plan, now, succeeded=False, lived=0)


def on_run(life: Life, plan: ProcessPlan | None, run: Run | None, now: float) -> Life:
    """Its latest run is like this now, or has been removed."""
    if life.state not in LIVE_STATES:
        return life
    if life.state == "stopping" or plan is None:
        return life if run and not run.ended else replace(life, state=life.after_stop, after_stop="stopped")
    life = replace(life, due_at=None)
    if run is None or run.reason == "stop":
        return replace(life, state="stopped", message=None)
    if life.state == "starting" and run.started_at and not plan.ready and plan.kind != "task":
        ready_at = run.started_at + _PROBATION_SECONDS
        if life.short_lives < _TRIES_WAITED_FOR or run.status == "succeeded" or (run.ended_at or now) >= ready_at:
            life = on_ready(life, now)
        elif not run.ended:
            return replace(life, due_at=ready_at)
    if not run.ended:
        return life
    succeeded, lived = run.status == "succeeded", (run.ended_at or now) - (run.started_at or now)
    message = "; ".join(["exited with code 0", *run.warnings]) if succeeded else run.message or run.reason
    life = replace(life, message=message, was_ready=succeeded if plan.kind == "task" else life.was_ready)
    life = _after_end(life, plan, now, succeeded=succeeded, lived=lived)
    return replace(life, overdue=True) if run.reason == "port_in_use" else life


def on_ready(life: Life, now: float) -> Life:
    if life.state != "starting":
        return life
    return replace(life, state="ready", was_ready=True, tries=0, overdue=False, watch=replace(life.watch, busy_at=now))


def on_not_ready(life: Life, plan: ProcessPlan, message: str) -> Life:
    """Its probe has timed out."""
    if life.state != "starting":
        return life
    return _go_to(replace(life, message=message), "scheduled" if plan.schedule else "failed")


def on_files_changed(life: Life, paths: Sequence[str], now: float) -> Life:
    if goal(life) in _NOT_WATCHING:
        return life
    watch, delay = self_writes.on_change(life.watch, paths, now, starting=life.state == "starting")
    if delay is None:
        return replace(life, watch=watch, message=f"it seems to write {paths[0]} itself: leave that out of `watch`")
    if delay:
        message = f"{paths[0]} changes after each start, so it restarts once that is left alone for {delay:g} s"
        return replace(life, watch=watch, message=message)
    return restart(replace(life, watch=watch), f"{paths[0]} changed")


def next_time(schedule: str, now: float, zone: tzinfo | None = None) -> float | None:
    """In local time, where an hour that is skipped or doubled counts as it does for Debian's cron."""
    # Imported here, since few brokers ever have a schedule.
    from cronsim import CronSim
    from tzlocal import get_localzone

    times = CronSim(schedule, datetime.fromtimestamp(now, zone or get_localzone()))
    return next((moment for time in times if (moment := time.timestamp()) > now), None)


def _go_to(life: Life, state: State) -> Life:
    """A live run has to end first."""
    if life.state in LIVE_STATES:
        return replace(life, state="stopping", after_stop=state, due_at=None)
    return replace(life, state=state, due_at=None)


def _tried(life: Life, now: float) -> Life:
    since = life.trying_since if life.tries else now
    return replace(life, starts=life.starts + 1, tries=life.tries + 1, trying_since=since, was_ready=False)


def _after_end(life: Life, plan: ProcessPlan, now: float, *, succeeded: bool, lived: float) -> Life:
    if plan.schedule:
        return replace(life, state="scheduled", due_at=None)
    if plan.restart == "never" or (succeeded and plan.restart == "on-failure"):
        return replace(life, state="exited" if succeeded else "failed")
    short_lives = 0 if lived >= GOOD_LIFE else life.short_lives
    if plan.max_restarts is not None and short_lives >= plan.max_restarts:
        return replace(life, state="failed", message=f"{life.message}, and has had its `max_restarts`")
    delay, waited = next_delay(life.delay, lived), now - life.trying_since
    overdue = not life.was_ready and (life.tries >= _TRIES_WAITED_FOR or waited > (plan.ready or Probe()).timeout)
    # A crash loop can also get ready at each start.
    overdue |= not succeeded and short_lives + 1 >= _TRIES_WAITED_FOR
    return replace(
        life, state="restarting", delay=delay, due_at=now + delay, short_lives=short_lives + 1, overdue=overdue
    )
