"""Which runs an agent may read, and which it may type into or stop. It guards against mistakes, and is no sandbox."""

from collections.abc import Collection
from pathlib import Path

from termbus import Run, TermbusError

ORIGIN = "mcp"


class Scope:
    def __init__(self, folder: Path, allowed: Collection[str]) -> None:
        self.folder = folder.resolve()
        self._allowed = allowed

    def may_read(self, run: Run) -> bool:
        return self._is_allowed(run) or (run.cwd is not None and Path(run.cwd).resolve().is_relative_to(self.folder))

    def may_change(self, run: Run) -> bool:
        return self._is_allowed(run) or (run.origin == ORIGIN and self.may_read(run))

    def check(self, run: Run, *, change: bool) -> None:
        if not self.may_read(run):
            raise TermbusError("FORBIDDEN", f"run {run.id} is outside {self.folder}, which this server is for")
        if change and not self.may_change(run):
            way = f"Its user can allow that with `termbus mcp --allow {run.id}`, or with its name"
            raise TermbusError("FORBIDDEN", f"{run.name} was not started through MCP, so it can only be read. {way}")

    def working_folder(self, cwd: str | None) -> Path:
        if not (path := (self.folder / (cwd or "")).resolve()).is_relative_to(self.folder):
            raise TermbusError("FORBIDDEN", f"{path} is outside {self.folder}, which this server is for")
        return path

    def _is_allowed(self, run: Run) -> bool:
        return run.id in self._allowed or run.name in self._allowed
