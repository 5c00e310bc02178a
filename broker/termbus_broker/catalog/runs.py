"""The table of runs, with those that lead into it: from a name, a saved task, a parent and a stack."""

import asyncio
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from termbus_broker.catalog.database import Database
from termbus_contracts import wire
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.operations.catalog import ListRuns, RunPage
from termbus_contracts.runs import LIVE, Run

# Crockford's base 32, which has no letters that pass for digits.
_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"
_ID_BITS = 30
# Odd, so that no two counts give one id, and near the golden ratio, so that neighbours differ in their first letter.
_ID_STRIDE = 0x278DDE6D
# The catalog stores a `seq` that no run has passed. It is raised by this much at a time, so few starts write it.
_RESERVED_SEQS = 100
_MAX_SEARCH_TEXT = 1000
# A name's ended runs are searched for the caller's project this far back.
_MAX_NAMESAKES = 200
# A search with no index covers this range of `seq` at a time, which takes about a third of a millisecond.
_SEARCH_STEP = 2000
_SELECT = "SELECT seq, uid, run, wanted_worker, instance FROM runs"


@dataclass(slots=True, eq=False)
class RunEntry:
    seq: int
    uid: str
    run: Run
    wanted_worker: str | None = None
    instance: str | None = None
    """The instance id of the worker process that it was sent to. None until it has been sent."""
    announced: bool = True
    """Whether any event has been published about it. None is while a worker could still refuse it."""
    start_lock: asyncio.Lock | None = None
    """Taken in turn by the requests that wait for it to start, so that they reach its worker in their order."""
    waiting_requests: int = 0
    typed_at: float = -math.inf
    """When it was last sent input, by the monotonic clock."""


class _StoredRun(Run, omit_defaults=True):
    pass


def pack_run(run: Run) -> bytes:
    """Without the fields that have their defaults, which are more than half of a Run on the bus."""
    return wire.pack(_StoredRun(**structs.asdict(run)))


class RunTable:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._seq: int = db.get("run_seq") or int.from_bytes(os.urandom(3))
        self._reserved = 0
        self.ended_count: int = db.get("ended_runs") or 0

    def next_seq(self) -> int:
        self._seq += 1
        if self._seq > self._reserved:
            self._db.set("run_seq", self._seq + _RESERVED_SEQS)
            self._reserved = self._seq + _RESERVED_SEQS
        return self._seq

    def new_id(self) -> str:
        """It uses up a `seq`, which is stored along with the next."""
        while True:
            self._seq += 1
            number = self._seq * _ID_STRIDE % (1 << _ID_BITS)
            id = "".join(_DIGITS[number >> shift & 31] for shift in range(_ID_BITS - 5, -1, -5))
            if not self.has(id):
                return id

    def has(self, id: str) -> bool:
        return bool(self._db.one("SELECT 1 FROM runs WHERE id = ?", id))

    def by_id(self, id: str) -> RunEntry | None:
        return next(iter(self._select("WHERE id = ?", id)), None)

    def by_uid(self, uid: str) -> RunEntry | None:
        return next(iter(self._select("WHERE uid = ?", uid)), None)

    def live(self) -> list[RunEntry]:
        return self._select("INDEXED BY live_runs WHERE ended_at IS NULL ORDER BY seq")

    def oldest_ended(self, count: int) -> list[RunEntry]:
        return self._select("WHERE ended_at IS NOT NULL ORDER BY ended_at LIMIT ?", count)

    def named(self, name: str) -> list[RunEntry]:
        """All live runs that have this name as an address, and then the latest ended ones, newest first."""
        having = "JOIN names USING (seq) WHERE name = ? AND ended_at"
        found = self._select(f"INDEXED BY live_runs {having} IS NULL ORDER BY seq DESC", name)
        found += self._select(f"{having} IS NOT NULL ORDER BY names.seq DESC LIMIT ?", name, _MAX_NAMESAKES)
        return [entry for entry in found if name in _names(entry.run)]

    def is_named(self, entry: RunEntry) -> bool:
        return bool(self._db.one("SELECT 1 FROM names WHERE name = ? AND seq = ?", entry.run.name, entry.seq))

    def add_names(self, entry: RunEntry) -> None:
        for name in _names(entry.run):
            self._db.write("INSERT OR IGNORE INTO names VALUES (?, ?)", name, entry.seq)

    def delete_names(self, entry: RunEntry) -> None:
        for name in _names(entry.run):
            self._db.write("DELETE FROM names WHERE name = ? AND seq = ?", name, entry.seq)

    def add_steps(self, parent: RunEntry, steps: Iterable[RunEntry]) -> None:
        """`Run.parent` would not do, since an id can be used again once its run has been removed."""
        for step in steps:
            self._db.write("INSERT INTO steps VALUES (?, ?)", parent.seq, step.seq)

    def steps_of(self, parent: RunEntry) -> list[RunEntry]:
        return self._select("JOIN steps USING (seq) WHERE parent = ? ORDER BY seq", parent.seq)

    def parent_of(self, step: RunEntry) -> RunEntry | None:
        return next(iter(self._select("WHERE seq = (SELECT parent FROM steps WHERE steps.seq = ?)", step.seq)), None)

    def latest_of_task(self, task_id: str) -> list[RunEntry]:
        """One at most. Its runs as a step of another task do not count."""
        return self._select("JOIN task_runs USING (seq) WHERE task = ? ORDER BY task_runs.seq DESC LIMIT 1", task_id)

    def live_of_task(self, task_id: str) -> list[RunEntry]:
        return self._select(
            "INDEXED BY live_runs JOIN task_runs USING (seq) WHERE task = ? AND ended_at IS NULL", task_id
        )

    def newest(self, count: int) -> list[RunEntry]:
        return self._select("ORDER BY seq DESC LIMIT ?", count)

    def up_to(self, seq: int, ids: Sequence[str], count: int) -> tuple[list[RunEntry], bool]:
        """At most `count` runs from `seq` back, among `ids` if there are any, and whether there are more."""
        among = f"AND id IN ({', '.join('?' * len(ids))})" if ids else ""
        rows, more = self._db.read_some(f"{_SELECT} WHERE seq <= ? {among} ORDER BY seq DESC", seq, *ids, rows=count)
        return _entries(rows), more

    def insert(self, entry: RunEntry) -> None:
        run = entry.run
        self._db.write(
            "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, ?, ?)",
            *(entry.seq, entry.uid, run.id, run.kind, run.workspace, run.group, run.status, _search_text(run)),
            *(pack_run(run), entry.wanted_worker, entry.instance),
        )
        if run.stack and run.process:
            self._db.write("INSERT INTO stack_runs VALUES (?, ?)", run.stack, entry.seq)
        if run.task_id and not run.parent:
            self._db.write("INSERT INTO task_runs VALUES (?, ?)", run.task_id, entry.seq)

    def update(self, entry: RunEntry) -> None:
        run = entry.run
        # To set `ended_at`, even to the null that it has, rewrites a page of an index.
        column, ended_at = ("", ()) if run.ended_at is None else ("ended_at = ?, ", (run.ended_at,))
        self._db.write(
            f"UPDATE runs SET {column}status = ?, words = ?, run = ?, instance = ? WHERE seq = ?",
            *(*ended_at, run.status, _search_text(run), pack_run(run), entry.instance, entry.seq),
            replaces=entry.seq,
        )

    def count_ended(self, more: int) -> None:
        self.ended_count += more
        self._db.set("ended_runs", self.ended_count)

    def delete(self, entry: RunEntry) -> None:
        self._db.write("DELETE FROM runs WHERE seq = ?", entry.seq)
        self.delete_names(entry)
        if entry.run.stack:
            self._db.write("DELETE FROM stack_runs WHERE root = ? AND seq = ?", entry.run.stack, entry.seq)
        if entry.run.task_id:
            self._db.write("DELETE FROM task_runs WHERE task = ? AND seq = ?", entry.run.task_id, entry.seq)
        if entry.run.parent:
            self._db.write("DELETE FROM steps WHERE seq = ?", entry.seq)

    def search(self, request: ListRuns, among: Iterable[int] | None = None) -> Iterator[RunPage | None]:
        """None after each short step of the search, and at last the page. `among` has each `seq` that may be listed."""
        prefix, search = request.id_prefix, request.search
        filters = {
            "kind = ?": request.kind,
            "workspace = ?": request.workspace,
            "group_name = ?": request.group and printable(request.group),
            "id >= ?": prefix,
            "id < ?": prefix and prefix + "~",
            "instr(words, ?)": search and printable(search).casefold(),
            "seq IN (SELECT seq FROM steps WHERE parent = (SELECT seq FROM runs WHERE id = ?))": request.parent,
            "seq IN (SELECT seq FROM stack_runs WHERE root = ?)": request.stack and printable(request.stack),
        }
        given = {clause: value for clause, value in filters.items() if value is not None}
        clauses, statuses = ["1", *given], set(request.status)
        if among is not None:
            clauses.append(f"seq IN ({', '.join(map(str, among))})")
        if request.named:
            clauses.append("seq IN (SELECT seq FROM names)")
        if statuses:
            clauses.append(f"status IN ({', '.join('?' * len(statuses))})")
        if only_live := bool(statuses) and statuses.issubset(LIVE):
            clauses.append("ended_at IS NULL")
        is_indexed = only_live or among is not None or prefix or request.parent or request.stack
        # A `+` keeps SQLite from taking the range of `seq` in place of the better index.
        within = "+seq BETWEEN ? AND ?" if is_indexed else "seq BETWEEN ? AND ?"
        query = f"SELECT seq, run FROM runs WHERE {' AND '.join(clauses)} AND {within} ORDER BY seq DESC"
        rows: list[Any] = []
        more, below = False, _position(request.cursor) if request.cursor else self._seq + 1
        while not more and (newest := self._db.one("SELECT max(seq) FROM runs WHERE seq < ?", below)):
            below, size = 0 if is_indexed else newest - _SEARCH_STEP, sum(len(run) for _, run in rows)
            values = *given.values(), *statuses, below, newest
            found, more = self._db.read_some(query, *values, rows=request.limit - len(rows), size=size)
            rows += found
            if not (more or is_indexed):
                yield None
        yield RunPage([wire.unpack(run, Run) for _, run in rows], str(rows[-1][0]) if more else None)

    def _select(self, rest: str, *values: object) -> list[RunEntry]:
        return _entries(self._db.read(f"{_SELECT} {rest}", *values))


def _entries(rows: Iterable[Any]) -> list[RunEntry]:
    return [RunEntry(seq, uid, wire.unpack(run, Run), wanted, instance) for seq, uid, run, wanted, instance in rows]


def _names(run: Run) -> set[str]:
    """A saved task can give its run a name other than its own, and both lead to it."""
    return {run.name, run.task or run.name}


def _search_text(run: Run) -> str:
    return " ".join([run.id, run.name, *run.argv])[:_MAX_SEARCH_TEXT].casefold()


def _position(cursor: str) -> int:
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 16):
        raise TermbusError("INVALID", "`cursor` is not one that `list` gave")
    return int(cursor)
