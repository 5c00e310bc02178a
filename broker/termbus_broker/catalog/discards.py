"""Removed runs whose files a worker may still have."""

import time

from termbus_broker.catalog.database import Database


class DiscardTable:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.workers: set[str] = {worker for (worker,) in db.read("SELECT DISTINCT worker FROM discards")}

    def insert(self, uid: str, worker: str) -> None:
        self._db.write("REPLACE INTO discards VALUES (?, ?, ?)", uid, worker, time.time())
        self.workers.add(worker)

    def has(self, uid: str) -> bool:
        return bool(self._db.one("SELECT 1 FROM discards WHERE uid = ?", uid))

    def of(self, worker: str) -> list[str]:
        return [uid for (uid,) in self._db.read("SELECT uid FROM discards WHERE worker = ?", worker)]

    def forget(self, worker: str, older_than: float) -> None:
        self._db.write("DELETE FROM discards WHERE worker = ? AND at < ?", worker, time.time() - older_than)
        if not self._db.one("SELECT 1 FROM discards WHERE worker = ?", worker):
            self.workers.discard(worker)
