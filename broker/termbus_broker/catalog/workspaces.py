"""The workspaces."""

import re
import unicodedata
from collections.abc import Collection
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
    name: str | None = None
    """None if its id is its name."""


class _Row(StoredWorkspace):
    later_fields: dict[str, Any] = {}


class WorkspaceTable:
    def __init__(self, db: Database) -> None:
        self._db = db
        rows = (wire.unpack(body, _Row) for (body,) in db.read("SELECT body FROM workspaces ORDER BY seq"))
        self.all = {
            it.id: StoredWorkspace(
                it.id, it.root, it.process and join_spec(it.process, it.later_fields), it.process_uid, it.name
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

    def new(self, root: str, id: str | None, name: str | None) -> StoredWorkspace:
        """Not yet saved. What is not given comes from the rest: the id from the name, and that from the folder's."""
        if id:
            return StoredWorkspace(id, root, name=name)
        wanted = name or printable(base_name(root)).strip() or "workspace"
        unaccented = "".join(it for it in unicodedata.normalize("NFKD", wanted) if not unicodedata.combining(it))
        stem = re.sub(r"[^A-Za-z0-9._-]+", "-", unaccented).strip("._-")[:_MAX_ID_STEM] or "workspace"
        return StoredWorkspace(_unused(stem, self.all), root, name=_unused(wanted, self.names()))

    def names(self) -> dict[str, StoredWorkspace]:
        return {workspace.name or workspace.id: workspace for workspace in self.all.values()}

    def save(self, workspace: StoredWorkspace) -> None:
        self.all[workspace.id] = workspace
        statement = (
            "INSERT INTO workspaces (id, body) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body"
        )
        process, later = split_spec(workspace.process) if workspace.process else (None, {})
        row = _Row(workspace.id, workspace.root, process, workspace.process_uid, workspace.name, later)
        self._db.write(statement, workspace.id, wire.pack(row))

    def make_default(self, id: str) -> None:
        self._default = id
        self._db.set("default_workspace", id)

    def delete(self, id: str) -> None:
        self.all.pop(id, None)
        self._db.write("DELETE FROM workspaces WHERE id = ?", id)

    def shown(self, workspace: StoredWorkspace) -> Workspace:
        process = wire.plain(structs.replace(workspace.process, env={})) if workspace.process else None
        name = workspace.name or workspace.id
        return Workspace(workspace.id, printable(workspace.root), process, workspace is self.default, name)


def _unused(stem: str, taken: Collection[str]) -> str:
    candidates = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)
