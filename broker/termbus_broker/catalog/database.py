"""The catalog's file: opening it, and writing to it even when the disk will not.

Writes gather in a transaction until `commit`. When a commit fails they are replayed into a new transaction, which
lives in memory alone. So reads see them, the broker goes on, and the next commit that finds room stores them all.
"""

import os
import sqlite3
import time
from collections.abc import Hashable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal

from termbus_broker.catalog import schema
from termbus_contracts.config import MIB
from termbus_contracts.errors import TermbusError
from termbus_runtime.files import open_private, quarantine
from termbus_runtime.problems import Problems

# With an exclusive lock SQLite needs no shared-memory file. Without cache_spill, only a commit needs disk space.
_SETTINGS = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA cache_spill = OFF;
PRAGMA temp_store = MEMORY;
PRAGMA wal_autocheckpoint = 5000;
"""
# A checkpoint holds the broker while the disk syncs, and SQLite's default would make one every fifty runs. So in a
# burst the write-ahead log may grow to the 20 MB above, and after this many commits it gets one at the first pause.
_CHECKPOINT_COMMITS = 150
_PAUSE_SECONDS = 0.1
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# Every failed commit replays all uncommitted writes, and this many take about a tenth of a second.
_MAX_UNCOMMITTED = 20_000
# A row can be as large as a request, so a page of a thousand is also cut at this size.
_MAX_PAGE_BYTES = 4 * MIB


class Database:
    def __init__(self, path: Path, problems: Problems) -> None:
        self._path = path
        self._damage_marker = path.with_name(f"{path.name}.suspect")
        self._problems = problems
        self._uncommitted: dict[Hashable, tuple[str, tuple[object, ...]]] = {}
        self._failing = False
        self._commits = 0
        """Since the last checkpoint that was asked for."""
        self._committed_at = 0.0
        self._closed = False
        # The last broker may have died between erasing a secret and emptying the write-ahead log.
        self._erased = True
        self.damaged = False
        """Damage was found while it was open. The next broker sets the file aside."""
        try:
            self._sql = self._open()
        except (OSError, sqlite3.Error) as error:
            raise TermbusError("UNAVAILABLE", f"the catalog {path} cannot be opened: {error}") from None
        for statement in schema.ADDITIONS:
            self.write(statement)

    def read(self, query: str, *values: object) -> list[Any]:
        try:
            return self._sql.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise self._report_error(error) from None

    def read_some(self, query: str, *values: object, rows: int, size: int = 0) -> tuple[list[Any], bool]:
        """The first `rows`, or fewer if they are large, and whether there are more. The page has `size` already."""
        found: list[Any] = []
        try:
            with closing(self._sql.execute(f"{query} LIMIT ?", (*values, rows + 1))) as cursor:
                for row in cursor:
                    if len(found) == rows or size >= _MAX_PAGE_BYTES:
                        return found, True
                    found.append(row)
                    size += sum(len(value) for value in row if isinstance(value, bytes))
        except sqlite3.Error as error:
            raise self._report_error(error) from None
        return found, False

    def one(self, query: str, *values: object) -> Any:
        """The first value of the first row, or None."""
        rows = self.read(f"{query} LIMIT 1", *values)
        return rows[0][0] if rows else None

    def write(self, statement: str, *values: object, replaces: Hashable = None) -> None:
        """If a commit fails, only the latest of the writes that have the same `replaces` is replayed."""
        try:
            if not self._sql.in_transaction:
                self._begin()
            self._sql.execute(statement, values)
        except sqlite3.Error as error:
            raise self._report_error(error) from None
        name = object() if replaces is None else replaces
        self._uncommitted.pop(name, None)
        self._uncommitted[name] = statement, values

    def get(self, name: str) -> Any:
        return self.one("SELECT value FROM meta WHERE name = ?", name)

    def set(self, name: str, value: object) -> None:
        self.write("INSERT OR REPLACE INTO meta VALUES (?, ?)", name, value, replaces=name)

    def commit(self) -> bool:
        """Whether everything is stored. After a failure, only `flush` tries again."""
        if self._uncommitted and not self._failing:
            try:
                self._sql.execute("COMMIT")
                self._uncommitted.clear()
                self._commits, self._committed_at = self._commits + 1, time.monotonic()
            except sqlite3.Error as error:
                self._failing = True
                self._report_error(error)
                with suppress(sqlite3.Error):
                    self._sql.rollback()
                    # On a full disk, this lets the log start over in the room that it has.
                    self._checkpoint("PASSIVE")
                    self._begin()
        return not self._uncommitted

    def check_room(self) -> None:
        if len(self._uncommitted) > _MAX_UNCOMMITTED:
            raise TermbusError("BUSY", f"the catalog {self._path} cannot be written: free some disk space")

    def erased_a_secret(self) -> None:
        self._erased = True

    def flush(self) -> None:
        """The broker calls this at each heartbeat."""
        self._failing = False
        if not self.commit():
            return
        if self._erased:
            # The write-ahead log still holds the pages as they were.
            self._erased = not self._checkpoint("TRUNCATE")
        elif self._commits >= _CHECKPOINT_COMMITS and time.monotonic() - self._committed_at >= _PAUSE_SECONDS:
            self._checkpoint("PASSIVE")

    def close(self) -> None:
        self.flush()
        self._closed = True
        self._sql.close()

    def _checkpoint(self, mode: Literal["PASSIVE", "TRUNCATE"]) -> bool:
        try:
            self._sql.execute(f"PRAGMA wal_checkpoint({mode})")
        except sqlite3.Error:
            return False
        self._commits = 0
        return True

    def _begin(self) -> None:
        self._sql.execute("BEGIN")
        try:
            for statement, values in self._uncommitted.values():
                self._sql.execute(statement, values)
        except sqlite3.Error:
            # Left open, it would be committed later, and the writes that it lacks would be taken for stored.
            self._sql.rollback()
            raise

    def _report_error(self, error: sqlite3.Error) -> TermbusError:
        # The loop takes a few more turns after the broker has closed, and timers that are due fire in them.
        if self._closed:
            return TermbusError("UNAVAILABLE", "termbus is shutting down")
        if _is_damage(error):
            self.damaged = True
            with suppress(OSError):
                os.close(open_private(self._damage_marker, os.O_CREAT))
        elif not isinstance(error, sqlite3.OperationalError):
            raise error
        self._problems.add_temporary(message := f"the catalog {self._path} cannot be used: {error}")
        return TermbusError("UNAVAILABLE", message)

    def _open(self) -> sqlite3.Connection:
        if not self._damage_marker.exists():
            try:
                return _connect(self._path)
            except sqlite3.Error as error:
                if not _is_damage(error):
                    raise
        moved_to = quarantine(self._path)
        with suppress(FileNotFoundError):
            Path(f"{self._path}-wal").rename(f"{moved_to}-wal")
        self._damage_marker.unlink(missing_ok=True)
        self._problems.add_permanent(f"a damaged catalog was set aside as {moved_to}")
        return _connect(self._path)


def _is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE


def _connect(path: Path) -> sqlite3.Connection:
    os.close(open_private(path, os.O_CREAT))
    sql = sqlite3.connect(path, isolation_level=None)
    try:
        sql.executescript(_SETTINGS)
        version = sql.execute("PRAGMA user_version").fetchone()[0]
        if version > schema.VERSION:
            raise TermbusError(
                "CONFLICT",
                f"the catalog {path} has format {version}, from a newer termbus; this one reads up to "
                f"{schema.VERSION}. Upgrade termbus, or use another TERMBUS_HOME",
            )
        if version == 0:
            sql.executescript(f"BEGIN; {schema.STATEMENTS} COMMIT;")
    except BaseException:
        sql.close()
        raise
    return sql
