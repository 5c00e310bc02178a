"""The stacks: what each was asked to be, and how far each of its processes has got."""

from typing import Any, Literal

from msgspec import Struct

from termbus_broker.catalog.database import Database
from termbus_contracts import wire
from termbus_contracts.stack_plans import ProcessPlan

State = Literal["blocked", "starting", "ready", "stopping", "restarting", "scheduled", "exited", "failed", "stopped"]


class EarlyChange(Struct, frozen=True):
    """That a watched path changes right after a process starts."""

    starts: int
    """After how many starts in a row."""
    evidence: int
    """How many of those count towards taking it for the process's own write."""
    age: float
    """How long after the latest of them."""


class WatchHistory(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What tells a process's own writes from a person's. scheduling/stacks/self_writes.py has the rules."""

    started_at: float = 0.0
    busy_at: float = 0.0
    """When it last started, got ready, or seemed to write to a file that it watches."""
    before: dict[str, EarlyChange] = {}
    latest: dict[str, EarlyChange] = {}
    """By path: in the run before its latest, and in its latest."""
    delayed: dict[str, float] = {}
    """By path, when a change that it may have made itself is acted on."""

    @property
    def restart_at(self) -> float | None:
        return min(self.delayed.values(), default=None)


class Life(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where one process stands. scheduling/stacks/transitions.py has the rules."""

    state: State = "stopped"
    after_stop: State = "stopped"
    """The state that follows `stopping`."""
    run: str | None = None
    uid: str | None = None
    """The id and the uid of its latest run."""
    ports: list[int] = []
    """Those that its latest run was given, which its plan may no longer have."""
    message: str | None = None
    starts: int = 0
    was_ready: bool = False
    """Whether its latest run got ready."""
    due_at: float | None = None
    """When `restarting` or `scheduled` ends, or `starting` with no probe."""
    delay: float = 0.0
    short_lives: int = 0
    """How many times it has been restarted since it last had a good life."""
    tries: int = 0
    trying_since: float = 0.0
    """How many of its latest runs have not got ready, and when the first of those started."""
    overdue: bool = False
    """It goes on trying, but nobody should wait for it any longer."""
    watch: WatchHistory = WatchHistory()
    request_key: str | None = None
    """Of the request that last started it."""


class StackSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    request: dict[str, Any] = {}
    """The fields of its last StackUp, with the caller's environment. Empty once it has been taken down."""
    last_request: dict[str, Any] = {}
    erased: list[str] = []
    """Once it has been taken down: what `request` was, without its secrets, and the names of those."""
    persist: bool = False
    resume: list[str] = []
    """The processes to bring back when termbus next starts."""
    request_keys: list[str] = []
    """Of the latest requests that changed it, so that a retry changes nothing."""
    watched_until: float | None = None
    """Changes to its files up to this time, by the worker's clock, have been acted on."""
    warnings: list[str] = []


class StoredStack(Struct):
    root: str
    settings: StackSettings = StackSettings()
    plans: dict[str, ProcessPlan] = {}
    lives: dict[str, Life] = {}
    """By the keys of `plans`. A process that has left the files has no plan, and a life until its run has ended."""


class StackTable:
    """Roots and keys are stored as msgpack, since they need not be UTF-8."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._stored: dict[str, StoredStack] = {}
        for root, settings, plans in db.read("SELECT root, settings, plans FROM stacks ORDER BY rowid"):
            lives = db.read("SELECT key, life FROM processes WHERE root = ?", root)
            stack = StoredStack(
                wire.unpack(root, str),
                wire.unpack(settings, StackSettings),
                wire.unpack(plans, dict[str, ProcessPlan]),
                {wire.unpack(key, str): wire.unpack(life, Life) for key, life in lives},
            )
            self._stored[stack.root] = stack

    def all(self) -> list[StoredStack]:
        return [_copy(stack) for stack in self._stored.values()]

    def save(self, stack: StoredStack) -> None:
        """Write what differs from the stored copy. A plan is only ever replaced, never changed in place."""
        root, before = wire.pack(stack.root), self._stored.get(stack.root)
        if not before or (stack.settings, stack.plans) != (before.settings, before.plans):
            values = root, wire.pack(stack.settings), wire.pack(stack.plans)
            self._db.write("REPLACE INTO stacks VALUES (?, ?, ?)", *values, replaces=root)
            self._db.erased_a_secret()
        earlier = before.lives if before else {}
        for key, life in stack.lives.items():
            if life != earlier.get(key):
                values = root, wire.pack(key), wire.pack(life)
                self._db.write("REPLACE INTO processes VALUES (?, ?, ?)", *values, replaces=(root, key))
        for key in earlier.keys() - stack.lives.keys():
            self._db.write("DELETE FROM processes WHERE root = ? AND key = ?", root, wire.pack(key))
        self._stored[stack.root] = _copy(stack)

    def delete(self, root: str) -> None:
        self._stored.pop(root, None)
        self._db.write("DELETE FROM stacks WHERE root = ?", wire.pack(root))
        self._db.write("DELETE FROM processes WHERE root = ?", wire.pack(root))


def _copy(stack: StoredStack) -> StoredStack:
    return StoredStack(stack.root, stack.settings, dict(stack.plans), dict(stack.lives))
