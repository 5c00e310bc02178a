"""Which waiting run may start next. No I/O.

- A run is ready once all that it comes `after` have succeeded, and it has no holds. One that is not holds up nobody.
- A group's ready runs start by priority, the highest first, and then in the order they came.
- A group starts none while it is paused, or has as many active as its limit. Runs without a group have no limit.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Protocol


class GroupRules(Protocol):
    """Asked afresh at each `take`, so the answers may change at any time."""

    def limit(self, name: str) -> int: ...

    def is_paused(self, name: str) -> bool: ...


@dataclass(slots=True)
class _Waiting:
    group: str | None
    needs: set[int]
    holds: list[str]
    """What else it waits for, which the queue knows only by these names."""
    priority: int

    @property
    def ready(self) -> bool:
        return not (self.needs or self.holds)


class Queue:
    """Runs are known by numbers, which go up in the order that they came."""

    def __init__(self, rules: GroupRules) -> None:
        self._rules = rules
        self._waiting: dict[int, _Waiting] = {}
        self._dependants: defaultdict[int, list[int]] = defaultdict(list)
        self._ready: defaultdict[str | None, list[tuple[int, int]]] = defaultdict(list)
        """For each group, a heap of the negated priority and the number."""
        self._active: dict[int, str | None] = {}
        self._busy: Counter[str | None] = Counter()
        self._queued: Counter[str | None] = Counter()

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @property
    def active(self) -> int:
        return len(self._active)

    def waiting_in(self, group: str) -> int:
        return self._queued[group]

    def active_in(self, group: str) -> int:
        return self._busy[group]

    def groups_in_use(self) -> set[str]:
        return {group for group in (*self._busy, *self._queued) if group is not None}

    def is_full(self, group: str | None) -> bool:
        """Whether the group has no room for one more run. A paused group never has."""
        return group is not None and (self._rules.is_paused(group) or self._busy[group] >= self._rules.limit(group))

    def is_held(self, group: str | None) -> bool:
        """Whether the group runs one at a time, and is running one."""
        return group is not None and self._busy[group] > 0 and self._rules.limit(group) == 1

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

    def add(
        self,
        number: int,
        group: str | None,
        needs: Collection[int] = (),
        holds: Collection[str] = (),
        priority: int = 0,
    ) -> None:
        self._waiting[number] = _Waiting(group, set(needs), list(holds), priority)
        self._queued[group] += 1
        for needed in set(needs):
            self._dependants[needed].append(number)
        self._offer_if_ready(number)

    def activate(self, number: int, group: str | None) -> None:
        self._stop_waiting(number)
        self._active[number] = group
        self._busy[group] += 1

    def put_back(self, number: int, priority: int) -> None:
        """Return a run that `take` gave, and that could not be started after all."""
        self.add(number, self._deactivate(number), priority=priority)

    def finish(self, number: int, *, succeeded: bool) -> list[int]:
        """Remove a run that has ended. Returns the waiting runs that now can never start: finish those too."""
        self._stop_waiting(number)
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
                _, number = place = heapq.heappop(ready)
                if number not in self._waiting:
                    continue
                if can_start(number):
                    self.activate(number, group)
                    yield number
                else:
                    passed_over.append(place)
                    if group is not None:
                        break
            for place in passed_over:
                heapq.heappush(ready, place)
            if not ready:
                del self._ready[group]

    def _offer_if_ready(self, number: int) -> None:
        if (waiting := self._waiting[number]).ready:
            heapq.heappush(self._ready[waiting.group], (-waiting.priority, number))

    def _stop_waiting(self, number: int) -> None:
        if waiting := self._waiting.pop(number, None):
            _count_down(self._queued, waiting.group)

    def _deactivate(self, number: int) -> str | None:
        group = self._active.pop(number)
        _count_down(self._busy, group)
        return group


def _count_down(counts: Counter[str | None], group: str | None) -> None:
    counts[group] -= 1
    if not counts[group]:
        del counts[group]
