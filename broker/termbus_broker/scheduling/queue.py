"""Which waiting run may start next. No I/O.

- A run is ready once all that it comes `after` have succeeded, and it has no holds. One that is not holds up nobody.
- A group's ready runs start in the order they came, no more at once than its limit. Runs without a group have no limit.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass


@dataclass(slots=True)
class _Waiting:
    group: str | None
    needs: set[int]
    holds: list[str]
    """What else it waits for, which the queue knows only by these names."""

    @property
    def ready(self) -> bool:
        return not (self.needs or self.holds)


class Queue:
    """Runs are known by numbers, which go up in the order that they came."""

    def __init__(self, limits: Mapping[str, int]) -> None:
        self._limits = limits
        self._waiting: dict[int, _Waiting] = {}
        self._dependants: defaultdict[int, list[int]] = defaultdict(list)
        self._ready: defaultdict[str | None, list[int]] = defaultdict(list)
        self._active: dict[int, str | None] = {}
        self._busy: Counter[str | None] = Counter()

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @property
    def active(self) -> int:
        return len(self._active)

    def is_full(self, group: str | None) -> bool:
        return group is not None and self._busy[group] >= self._limits.get(group, 1)

    def is_held(self, group: str | None) -> bool:
        """Whether the group runs one at a time, and is running one."""
        return self.is_full(group) and self._limits.get(group or "", 1) == 1

    def is_due(self, number: int) -> bool:
        """Whether the run is queued, although neither its `after` nor its group holds it back."""
        waiting = self._waiting.get(number)
        return waiting is not None and waiting.ready and not self.is_full(waiting.group)

    def needs(self, number: int) -> list[int] | None:
        """The runs that this one still waits for, in the order they came. None if it is not queued."""
        waiting = self._waiting.get(number)
        return None if waiting is None else sorted(waiting.needs)

    def holds(self, number: int) -> list[str]:
        return self._waiting[number].holds if number in self._waiting else []

    def lift(self, number: int, hold: str) -> None:
        if hold in self.holds(number):
            self._waiting[number].holds.remove(hold)
            self._offer_if_ready(number)

    def dependants(self, number: int) -> list[int]:
        return [later for later in self._dependants.get(number, ()) if later in self._waiting]

    def add(self, number: int, group: str | None, needs: Collection[int] = (), holds: Collection[str] = ()) -> None:
        self._waiting[number] = _Waiting(group, set(needs), list(holds))
        for needed in set(needs):
            self._dependants[needed].append(number)
        self._offer_if_ready(number)

    def activate(self, number: int, group: str | None) -> None:
        self._waiting.pop(number, None)
        self._active[number] = group
        self._busy[group] += 1

    def put_back(self, number: int) -> None:
        """Return a run that `take` gave, and that could not be started after all."""
        self.add(number, self._deactivate(number))

    def finish(self, number: int, *, succeeded: bool) -> list[int]:
        """Remove a run that has ended. Returns the waiting runs that now can never start: finish those too."""
        self._waiting.pop(number, None)
        if number in self._active:
            self._deactivate(number)
        dependants = self.dependants(number)
        self._dependants.pop(number, None)
        if not succeeded:
            return dependants
        for later in dependants:
            self._waiting[later].needs.discard(number)
            self._offer_if_ready(later)
        return []

    def take(self, most_active: int, can_start: Callable[[int], bool]) -> Iterator[int]:
        """Activate and give each run that may start. One that `can_start` denies keeps its place in its group."""
        for group, ready in list(self._ready.items()):
            passed_over = []
            while ready and self.active < most_active and not self.is_full(group):
                if (number := heapq.heappop(ready)) not in self._waiting:
                    continue
                if can_start(number):
                    self.activate(number, group)
                    yield number
                else:
                    passed_over.append(number)
                    if group is not None:
                        break
            for number in passed_over:
                heapq.heappush(ready, number)
            if not ready:
                del self._ready[group]

    def _offer_if_ready(self, number: int) -> None:
        if (waiting := self._waiting[number]).ready:
            heapq.heappush(self._ready[waiting.group], number)

    def _deactivate(self, number: int) -> str | None:
        group = self._active.pop(number)
        self._busy[group] -= 1
        if not self._busy[group]:
            del self._busy[group]
        return group
