"""Each group's limit, and whether it is paused: what users have set, laid over the config."""

from typing import NamedTuple

from termbus_broker.catalog.database import Database
from termbus_contracts.config import Config
from termbus_contracts.errors import TermbusError


class GroupOverride(NamedTuple):
    limit: int | None = None
    paused: bool = False


_NONE = GroupOverride()


class GroupTable:
    def __init__(self, db: Database, config: Config) -> None:
        self._db = db
        self._configured = config.groups
        self._most = config.limits.changed_groups
        rows = db.read("SELECT name, run_limit, paused FROM group_overrides")
        self._overrides = {name: GroupOverride(limit, bool(paused)) for name, limit, paused in rows}

    def names(self) -> set[str]:
        return {*self._configured, *self._overrides}

    def override(self, name: str) -> GroupOverride:
        return self._overrides.get(name, _NONE)

    def limit(self, name: str) -> int:
        return self.override(name).limit or self._configured.get(name, 1)

    def is_paused(self, name: str) -> bool:
        return self.override(name).paused

    def save(self, name: str, override: GroupOverride) -> None:
        if override == _NONE:
            self._db.write("DELETE FROM group_overrides WHERE name = ?", name)
            self._overrides.pop(name, None)
            return
        if name not in self._overrides and len(self._overrides) >= self._most:
            cause = f"{len(self._overrides)} groups are paused or have a limit set, which is limits.changed_groups"
            raise TermbusError("BUSY", f"{cause}: resume and reset some")
        self._db.write("REPLACE INTO group_overrides VALUES (?, ?, ?)", name, *override)
        self._overrides[name] = override
