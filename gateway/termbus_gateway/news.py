"""What a page has yet to be told about runs and activity. No I/O.

It stays small however slow the page is: a run's newer state replaces its older one, and past a limit, or when an event
has been missed, all of it gives way to one `resync`.
"""

from termbus_contracts import page
from termbus_contracts.events import Activity, Beat
from termbus_contracts.runs import Run

_MOST = 2000


class News:
    def __init__(self) -> None:
        self._waiting: dict[object, page.GatewayMessage] = {"resync": page.Resync()}
        self._latest: dict[str, int] = {}

    def hear_run(self, run: Run) -> None:
        self._count("revision", run.revision, 1)
        self.add((run.id, run.created_at), page.RunChanged(run))

    def hear_activity(self, entry: Activity) -> None:
        self._count("activity", entry.seq, 1)
        self.add(entry.seq, page.ActivityAdded(entry))

    def hear_beat(self, beat: Beat) -> None:
        self._count("revision", beat.revision, 0)
        self._count("activity", beat.activity, 0)

    def add(self, about: object, message: page.GatewayMessage) -> None:
        if len(self._waiting) >= _MOST:
            self._waiting = {"resync": page.Resync()}
        self._waiting[about] = message

    def take(self) -> page.GatewayMessage | None:
        return self._waiting.pop(next(iter(self._waiting))) if self._waiting else None

    def _count(self, counter: str, number: int, step: int) -> None:
        if self._latest.get(counter, number - step) != number - step:
            self.add("resync", page.Resync())
        self._latest[counter] = number
