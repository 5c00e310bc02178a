"""The workspaces."""

import re
from typing import Any

from msgspec import Struct, structs

from termbus_broker.catalog.database import Database
from termbus_broker.catalog.spec_fields import join_spec, split_spec
from termbus_contracts import wire
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.launch import base_name
from termbus_contracts.operations.workspaces import Workspace
from termbus_contracts.runs import RunSpec

_MAX_ID_STEM = 48


class StoredWorkspace(Struct):
    id: str
    root: str
    process: RunSpec | None = None
    process_uid: str | None = None
    """The latest run of its process."""


class _Row(StoredWorkspace):
    later_fields: dict[str, Any] = {}


class WorkspaceTable:
    def __init__(self, db: Database) -> None:
        self._db = db
        rows = (wire.unpack(body, _Row) for (body,) in db.read("SELECT body FROM workspaces ORDER BY seq"))
        self.all = {
            it.id: StoredWorkspace(
                it.id, it.root, it.process and join_spec(it.process, it.later_fields), it.process_uid
            )
            for it in rows
        }
        self._default: str | None = db.get("default_workspace")

    @property
    def default(self) -> StoredWorkspace | None:
        return self.all.get(self._default or "") or next(iter(self.all.values()), None)

    def get(self, id: str) -> StoredWorkspace:
        if workspace := self.all.get(id):
            return workspace
        raise TermbusError("NOT_FOUND", f"there is no workspace {id}: see `termbus workspace list`")

    def root_of(self, id: str | None) -> str | None:
        return None if id is None else self.get(id).root

    def id_for(self, root: str) -> str:
        """An unused id, from the folder's name."""
        stem = re.sub(r"[^A-Za-z0-9._-]+", "-", base_name(root)).strip("._-")[:_MAX_ID_STEM] or "workspace"
        candidates = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(self.all) + 2))
        return next(id for id in candidates if id not in self.all)

    def save(self, workspace: StoredWorkspace) -> None:
        self.all[workspace.id] = workspace
        statement = (
            "INSERT INTO workspaces (id, body) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body"
        )
        process, later = split_spec(workspace.process) if workspace.process else (None, {})
        row = _Row(workspace.id, workspace.root, process, workspace.process_uid, later)
        self._db.write(statement, workspace.id, wire.pack(row))

    def make_default(self, id: str) -> None:
        self._default = id
        self._db.set("default_workspace", id)

    def delete(self, id: str) -> None:
        self.all.pop(id, None)
        self._db.write("DELETE FROM workspaces WHERE id = ?", id)

    def shown(self, workspace: StoredWorkspace) -> Workspace:
        process = wire.plain(structs.replace(workspace.process, env={})) if workspace.process else None
        return Workspace(workspace.id, printable(workspace.root), process, workspace is self.default)
