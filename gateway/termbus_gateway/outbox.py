"""The messages that wait to be sent to one page, other than output: run changes, activity, errors and pongs. No I/O.

It stays small however slowly the page reads. A message replaces a waiting one with the same key, so only a run's newest
state is sent. When the outbox is full, its messages are dropped for one `resync`, which makes the page list everything
again. A `resync` is also added when the broker's counters show that an event was missed.
"""

from termbus_contracts import page
from termbus_contracts.events import Activity, Beat
from termbus_contracts.runs import Run

_MAX_MESSAGES = 2000


class Outbox:
    def __init__(self, capacity: int = _MAX_MESSAGES) -> None:
        self._capacity = capacity
        self._pending: dict[object, page.GatewayMessage] = {"resync": page.Resync()}
        self._counters: dict[str, int] = {}

    def on_run(self, run: Run) -> None:
        self._check_counter("revision", run.revision, step=1)
        self.put((run.id, run.created_at), page.RunChanged(run))

    def on_activity(self, entry: Activity) -> None:
        self._check_counter("activity", entry.seq, step=1)
        self.put(entry.seq, page.ActivityAdded(entry))

    def on_beat(self, beat: Beat) -> None:
        self.on_revision(beat.revision)
        self._check_counter("activity", beat.activity, step=0)

    def on_revision(self, revision: int) -> None:
        """The broker's latest."""
        self._check_counter("revision", revision, step=0)

    def put(self, key: object, message: page.GatewayMessage) -> None:
        if len(self._pending) >= self._capacity:
            self._pending = {"resync": page.Resync()}
        self._pending[key] = message

    def take(self) -> page.GatewayMessage | None:
        return self._pending.pop(next(iter(self._pending))) if self._pending else None

    def _check_counter(self, counter: str, value: int, *, step: int) -> None:
        """Add a `resync` unless `value` is `step` past the last value seen of this counter of the broker's."""
        if self._counters.get(counter, value - step) != value - step:
            self.put("resync", page.Resync())
        self._counters[counter] = value
