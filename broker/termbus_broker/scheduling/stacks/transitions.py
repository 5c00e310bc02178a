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
from termbus_contracts.backoff import GOOD_LIFE, next_delay
from termbus_contracts.runs import Run
from termbus_contracts.stack_plans import Probe, ProcessPlan

LIVE_STATES = ("starting", "ready", "stopping")
AT_REST = ("stopped", "failed", "exited")

# With the usual delays, a process that crashes at once has had this many tries after a second and a half.
_TRIES_WAITED_FOR = 5
# A path that changes this soon after each of this many starts is taken to be written by the process itself.
_EARLY_SECONDS = 3.0
_EARLY_CHANGES = 5


def goal(life: Life) -> State:
    """Its state, or the one that it has once its run has been stopped."""
    return life.after_stop if life.state == "stopping" else life.state


def start(life: Life, plan: ProcessPlan, request_key: str | None) -> Life:
    """Someone wants it to run afresh, whatever it is doing."""
    fresh = Life(state=life.state, run=life.run, uid=life.uid, request_key=request_key)
    starts = 0 if goal(life) == "stopped" else life.starts
    return _go_to(replace(fresh, starts=starts), "scheduled" if plan.schedule else "blocked")


def restart(life: Life, message: str | None, request_key: str | None = None) -> Life:
    """Run it again now, with no delay, also if it has a schedule."""
    life = replace(life, delay=0.0, short_lives=0, tries=0, overdue=False, was_ready=False, message=message)
    return _go_to(replace(life, request_key=request_key or life.request_key), "blocked")


def stop(life: Life) -> Life:
    """This also disarms its restarts, its watch and its schedule."""
    return life if goal(life) == "stopped" else _go_to(replace(life, message=None), "stopped")


def on_time(life: Life, plan: ProcessPlan, now: float) -> Life:
    """A time that a sleeping machine has missed counts once, when it wakes."""
    if life.state == "scheduled" and life.due_at is None and plan.schedule:
        return replace(life, due_at=next_time(plan.schedule, now))
    if life.state not in ("restarting", "scheduled") or life.due_at is None:
        return life
    clock_went_back = life.state == "restarting" and life.due_at > now + life.delay + 1
    return _go_to(life, "blocked") if now >= life.due_at or clock_went_back else life


def on_submitted(life: Life, id: str, uid: str, now: float) -> Life:
    return replace(_tried(life, now), state="starting", run=id, uid=uid, busy_at=now)


def on_refused(life: Life, plan: ProcessPlan, message: str, now: float) -> Life:
    """No run could be made for it."""
    return _after_end(replace(_tried(life, now), message=message), plan, now, succeeded=False, lived=0)


def on_run(life: Life, plan: ProcessPlan | None, run: Run | None, now: float) -> Life:
    """Its latest run is like this now, or has been removed."""
    if life.state not in LIVE_STATES:
        return life
    if life.state == "stopping" or plan is None:
        return life if run and not run.ended else replace(life, state=life.after_stop, after_stop="stopped")
    if run is None or run.reason == "stop":
        return replace(life, state="stopped", message=None)
    if life.state == "starting" and run.started_at and not plan.ready and plan.kind != "task":
        life = on_ready(life, now)
    if not run.ended:
        return life
    succeeded, lived = run.status == "succeeded", (run.ended_at or now) - (run.started_at or now)
    message = "exited with code 0" if succeeded else run.message or run.reason
    life = replace(life, message=message, was_ready=succeeded if plan.kind == "task" else life.was_ready)
    life = _after_end(life, plan, now, succeeded=succeeded, lived=lived)
    return replace(life, overdue=True) if run.reason == "port_in_use" else life


def on_ready(life: Life, now: float) -> Life:
    if life.state != "starting":
        return life
    return replace(life, state="ready", was_ready=True, tries=0, overdue=False, busy_at=now)


def on_not_ready(life: Life, plan: ProcessPlan, message: str) -> Life:
    """Its probe has timed out."""
    if life.state != "starting":
        return life
    return _go_to(replace(life, message=message), "scheduled" if plan.schedule else "failed")


def on_files_changed(life: Life, paths: Sequence[str], now: float) -> Life:
    """A process that writes into what it watches would restart for ever, so such a path stops counting."""
    if goal(life) in ("stopped", "scheduled", "blocked"):
        return life
    counts = life.early_changes
    suspects = {path: count for path, count in counts.items() if count >= _EARLY_CHANGES}
    early = life.state == "starting" or now - life.busy_at < _EARLY_SECONDS
    if early and all(path in suspects for path in paths):
        return replace(life, busy_at=now, message=f"it seems to write {paths[0]} itself: leave that out of `watch`")
    counts = suspects | {path: counts.get(path, 0) + 1 for path in paths if early}
    return restart(replace(life, early_changes=counts), f"{paths[0]} changed")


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
    return replace(
        life, state="restarting", delay=delay, due_at=now + delay, short_lives=short_lives + 1, overdue=overdue
    )
