"""Which changes to runs the config's `[notify]` is told of, and in what words. A taskworker delivers the messages.

The broker decides, since it alone sees each change once, knows a run's present name, and sees runs that never start.
"""

import asyncio
import json
import math
import re
import time
from collections import deque
from contextlib import suppress

from termbus_broker.catalog.database import Database
from termbus_broker.catalog.runs import RunEntry
from termbus_broker.scheduling.registry import Registry
from termbus_broker.transport.worker_pool import WorkerPool
from termbus_contracts.config import NotifySettings
from termbus_contracts.errors import TermbusError
from termbus_contracts.runs import Run
from termbus_contracts.workers import DeliverNotification
from termbus_runtime.background import BackgroundTasks

# A script that answers a prompt has done so by then.
_ANSWER_SECONDS = 1.0
# A process of a stack that keeps ending in the same way is told of this often.
_REPEAT_SECONDS = 600.0
_MINUTE = 60.0
_MAX_UNSENT = 100
_MAX_MESSAGE = 500
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
_EVENTS = {"failed": "failed", "lost": "failed", "succeeded": "succeeded"}
_TOLD_KEY = "notified_waits"


class Notifier:
    def __init__(
        self, settings: NotifySettings, db: Database, registry: Registry, pool: WorkerPool, tasks: BackgroundTasks
    ) -> None:
        self._settings = settings
        self._db = db
        self._registry = registry
        self._pool = pool
        self._tasks = tasks
        self._loop = asyncio.get_running_loop()
        self._told: dict[str, float] = json.loads(db.get(_TOLD_KEY) or "{}")
        """By uid: the `substate_since` of the wait that has been told of. It is stored, for the next broker."""
        self._held: set[str] = set()
        """The uids of the runs whose wait is to be considered again shortly."""
        self._process_ends: dict[tuple[str | None, str, str], float] = {}
        self._sent_at: deque[float] = deque()
        self._left_out = 0
        self._unsent: deque[str] = deque(maxlen=_MAX_UNSENT)
        self._failures: list[str] = []
        if settings.command or settings.url:
            registry.on_change = self._on_change
            for entry in registry.live.values():
                self._consider_wait(entry)

    def problems(self) -> list[str]:
        """Why the latest message was not delivered."""
        unsent = [f"{len(self._unsent)} messages wait for a taskworker"] if self._unsent else []
        return [f"[notify]: {failure}" for failure in (*self._failures, *unsent)]

    def tick(self) -> None:
        if self._left_out and self._has_room():
            count, self._left_out = self._left_out, 0
            self._send(f"More: {count} messages were left out, past notify.per_minute. See `termbus ls`")
        self._deliver_unsent()

    def _on_change(self, entry: RunEntry, before: Run) -> None:
        if entry.run.ended and not before.ended:
            self._consider_end(entry)
        self._consider_wait(entry)

    def _consider_wait(self, entry: RunEntry, held_wait: float | None = None) -> None:
        """`held_wait` is the `substate_since` of a wait that has had its time to be answered."""
        run, since = entry.run, entry.run.substate_since
        if run.substate != "waiting" or not run.attention or run.attention.seen or "waiting" not in self._settings.on:
            return
        if since is None or self._told.get(entry.uid) == since:
            return
        # `termbus notify` may be a task's last command.
        to_answer = 0 if run.attention.cause == "notify" or held_wait == since else _ANSWER_SECONDS
        if (delay := max(to_answer, self._typing_seconds_left(entry))) > 0:
            if entry.uid not in self._held:
                self._held.add(entry.uid)
                self._loop.call_later(delay, self._reconsider, entry, since)
            return
        self._told = {uid: at for uid, at in self._told.items() if uid in self._registry.live} | {entry.uid: since}
        # A catalog that cannot be written has told `status` so, and the message goes all the same.
        with suppress(TermbusError):
            self._db.set(_TOLD_KEY, json.dumps(self._told))
        asks = "It asks for a password" if run.attention.cause == "password" else run.attention.text
        self._send(_message("Waiting", run, asks))

    def _reconsider(self, entry: RunEntry, held_wait: float) -> None:
        self._held.remove(entry.uid)
        self._consider_wait(entry, held_wait)
        self._db.commit()

    def _consider_end(self, entry: RunEntry) -> None:
        run, now = entry.run, time.monotonic()
        event = _EVENTS.get(run.status)
        # A task is told of by the step that failed, or by itself once all of its steps have succeeded.
        if event not in self._settings.on or (event == "succeeded" and run.parent):
            return
        if self._typing_seconds_left(entry) > 0:
            return
        if run.process:
            self._process_ends = {key: at for key, at in self._process_ends.items() if now - at < _REPEAT_SECONDS}
            if self._process_ends.setdefault((run.stack, run.process, run.status), now) != now:
                return
        self._send(_message(run.status.capitalize(), run, "" if event == "succeeded" else run.message or ""))

    def _typing_seconds_left(self, entry: RunEntry) -> float:
        """Input to a run on pipes is data, as a rule."""
        return entry.typed_at + self._settings.after_typing - time.monotonic() if entry.run.pty else -math.inf

    def _has_room(self) -> bool:
        while self._sent_at and time.monotonic() - self._sent_at[0] >= _MINUTE:
            self._sent_at.popleft()
        return len(self._sent_at) < self._settings.per_minute

    def _send(self, message: str) -> None:
        if self._has_room():
            self._sent_at.append(time.monotonic())
            self._unsent.append(message)
            self._deliver_unsent()
        else:
            self._left_out += 1

    def _deliver_unsent(self) -> None:
        if self._unsent and (names := [it.name for it in self._pool.reachable("taskworker") if not it.outdated]):
            # The one that `termbus up` starts is on the machine whose config this is.
            name = "taskworker-1" if "taskworker-1" in names else names[0]
            while self._unsent:
                self._tasks.start(self._deliver(name, self._unsent.popleft()))

    async def _deliver(self, worker: str, message: str) -> None:
        """It is not tried again, since a receiver that failed may have shown it all the same."""
        settings = self._settings
        request = DeliverNotification(message, settings.command, settings.url, settings.timeout)
        try:
            self._failures = (await self._pool.ask(worker, request)).failures
        except TermbusError as error:
            self._failures = [f"a message may not have been delivered: {error.message}"]


def _message(word: str, run: Run, detail: str) -> str:
    """One line. It starts with a word of ours, so that no receiver takes a run's text for an option."""
    return _CONTROL.sub(" ", ": ".join(filter(None, (word, run.name or run.id, detail))))[:_MAX_MESSAGE]
