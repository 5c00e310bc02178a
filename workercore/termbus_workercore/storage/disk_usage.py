"""An index of how much disk space each ended run takes, so that a worker can start without walking 100,000 folders.

It only repeats what the files say, so an index that is missing or damaged is made again from them.
"""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Literal

from termbus_runtime.files import open_private
from termbus_workercore.storage import pasted_files

Budget = Literal["log", "recording"]

_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS entries (uid TEXT, account TEXT, bytes INTEGER, UNIQUE (uid, account));
CREATE INDEX IF NOT EXISTS by_age ON entries (account);
CREATE TABLE IF NOT EXISTS totals (account TEXT PRIMARY KEY, bytes INTEGER);
INSERT OR IGNORE INTO totals VALUES ('log', 0), ('recording', 0);
CREATE TRIGGER IF NOT EXISTS added AFTER INSERT ON entries
    BEGIN UPDATE totals SET bytes = bytes + new.bytes WHERE account = new.account; END;
CREATE TRIGGER IF NOT EXISTS removed AFTER DELETE ON entries
    BEGIN UPDATE totals SET bytes = bytes - old.bytes WHERE account = old.account; END;
"""


def budget_of(file_name: str) -> Budget | None:
    """None for what no budget deletes: a damaged file that was set aside, and the pasted files."""
    if ".damaged-" in file_name or file_name == pasted_files.FOLDER:
        return None
    return "recording" if file_name.endswith(".cast") else "log"


class DiskUsageIndex:
    def __init__(self, path: Path, runs: Path, live: set[str]) -> None:
        self._runs = runs
        complete = path.exists()
        try:
            os.close(open_private(path, os.O_CREAT))
            self._db = _open(path)
        except (OSError, sqlite3.Error):
            # The next start makes the file again, when there may be room for it.
            for leftover in path.parent.glob(f"{path.name}*"):
                with suppress(OSError):
                    leftover.unlink()
            self._db, complete = _open(":memory:"), False
        if not complete:
            for folder in sorted(runs.iterdir(), key=lambda folder: folder.stat().st_mtime):
                if folder.name not in live:
                    self.add(folder.name)

    def add(self, uid: str) -> None:
        sizes: dict[str, int] = {}
        with suppress(OSError), os.scandir(self._runs / uid) as files:
            for file in files:
                if budget := budget_of(file.name):
                    sizes[budget] = sizes.get(budget, 0) + file.stat().st_size
        for name, size in sizes.items():
            self._change("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", uid, name, size)

    def remove(self, uid: str, budget: Budget) -> bool:
        return self._change("DELETE FROM entries WHERE uid = ? AND account = ?", uid, budget)

    def total(self, budget: Budget) -> int:
        return int(self._ask("SELECT bytes FROM totals WHERE account = ?", budget) or 0)

    def oldest(self, budget: Budget) -> str | None:
        return self._ask("SELECT uid FROM entries WHERE account = ? ORDER BY rowid LIMIT 1", budget)

    def close(self) -> None:
        self._db.close()

    def _ask(self, query: str, budget: Budget) -> str | None:
        with suppress(sqlite3.Error):
            if row := self._db.execute(query, (budget,)).fetchone():
                return str(row[0])
        return None

    def _change(self, statement: str, *values: object) -> bool:
        with suppress(sqlite3.Error):
            self._db.execute(statement, values)
            return True
        return False


def _open(path: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(path, isolation_level=None)
    try:
        db.executescript(_SCHEMA)
    except sqlite3.Error:
        db.close()
        raise
    return db
