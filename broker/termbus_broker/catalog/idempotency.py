"""The keys of recent requests, and the run that each created."""

import time

from termbus_broker.catalog.database import Database
from termbus_broker.catalog.runs import RunEntry, pack_run
from termbus_contracts import wire
from termbus_contracts.runs import Run

_KEEP_SECONDS = 600


class IdempotencyTable:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._swept_at = 0.0

    def find(self, key: str) -> tuple[str, Run] | None:
        """The uid, and the run as it was created."""
        query = "SELECT uid, run FROM keys WHERE key = ? AND at > ?"
        rows = self._db.read(query, wire.pack(key), time.time() - _KEEP_SECONDS)
        return (rows[0][0], wire.unpack(rows[0][1], Run)) if rows else None

    def insert(self, key: str, entry: RunEntry) -> None:
        now = time.time()
        self._db.write("REPLACE INTO keys VALUES (?, ?, ?, ?)", wire.pack(key), entry.uid, pack_run(entry.run), now)
        if now - self._swept_at > 1:
            self._swept_at = now
            self._db.write("DELETE FROM keys WHERE at < ?", now - _KEEP_SECONDS)

    def delete(self, key: str) -> None:
        self._db.write("DELETE FROM keys WHERE key = ?", wire.pack(key))
