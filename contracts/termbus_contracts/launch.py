"""The two halves of a run that a worker sees: what it needs to start one, and what it can know about one. Private.

The broker alone writes a `Run`. It sends a worker a `LaunchSpec`, and copies each `ProcessState` that comes back into
the Run. So a field about scheduling never reaches a worker. Each field here has the name of the one in `RunSpec` or
`Run` that it is copied from or to, and a reader ignores those that it does not know.
"""

import re
from operator import attrgetter
from typing import Self

from msgspec import Struct, structs

from termbus_contracts.fields import Record
from termbus_contracts.runs import LIVE, Attention, Run, RunSpec
from termbus_contracts.themes import ThemeName
from termbus_contracts.traits import Traits, traits_of


class LaunchSpec(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The fields of a RunSpec that say what to start and how to stop it. The broker has validated them."""

    id: str = ""
    name: str | None = None
    argv: list[str] = []
    shell: str | None = None
    profile: str | None = None
    kind: str = "task"
    pty: bool | None = None
    cwd: str | None = None
    env: dict[str, str | None] = {}
    clear_env: bool = False
    path: list[str] = []
    pass_env: list[str] = []
    cols: int = 80
    rows: int = 24
    theme: ThemeName = "dark"
    stdin: str = "none"
    stderr: str = "separate"
    tty_socket: str | None = None
    tty_stdin: bool = False
    backpressure: bool = False
    timeout: float | None = None
    stop_signals: list[str] = []
    grace: float = 3.0
    on_stop: list[str] | str | None = None
    fail_on: list[str] = []
    recording: bool = True
    records_from_output: bool = False
    detached: bool = False
    elevate: bool = False
    retries: int = 0
    traits: Traits | None = None
    """The fields that a RunSpec has from `Traits`."""
    needs_free_ports: list[int] = []
    """From its stack. While another program listens on one of these, it fails with the reason `port_in_use`."""
    ends_daemons: bool = False
    """It is a stack's process, which leaves no daemon even if it exits by itself: no later stop could reach that."""

    @classmethod
    def of(cls, spec: RunSpec, run: Run | None = None) -> Self:
        """With the `run` that was made of the spec, it takes that one's id, name and present size."""
        fields = dict(zip(_COPIED, _copied_values(spec), strict=True))
        fields.update(id="", pty=spec.on_pty, traits=traits_of(spec))
        if run:
            fields.update(id=run.id, name=run.name, cols=run.cols or spec.cols, rows=run.rows or spec.rows)
            fields.update(ends_daemons=bool(run.process and not run.task))
        return cls(**fields)

    @property
    def on_pty(self) -> bool:
        return self.kind == "terminal" or self.elevate or bool(self.pty)


_COPIED = [name for name in LaunchSpec.__struct_fields__ if name not in ("traits", "needs_free_ports", "ends_daemons")]
_copied_values = attrgetter(*_COPIED)


class ProcessState(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The fields of a Run that its worker finds out."""

    status: str = "queued"
    argv: list[str] = []
    """Empty, and `cwd` null, if the spec could not be resolved."""
    cwd: str | None = None
    withheld: list[str] = []
    pid: int | None = None
    started_at: float | None = None
    ended_at: float | None = None
    exit_code: int | None = None
    signal: str | None = None
    reason: str | None = None
    message: str | None = None
    warnings: list[str] = []
    end_offset: int = 0
    incomplete: bool = False
    takes_input: bool = False
    cols: int | None = None
    rows: int | None = None
    size_offset: int = 0
    title: str | None = None
    current_dir: str | None = None
    attention: Attention | None = None
    record_count: int = 0
    progress: Record | None = None
    result: Record | None = None
    substate: str | None = None
    attempt: int = 1
    retry_at: float | None = None
    last_failure: str | None = None
    substate_since: float | None = None
    foreground: str | None = None
    stopping: bool = False

    @property
    def ended(self) -> bool:
        return self.status not in LIVE

    def applied_to(self, run: Run) -> Run:
        """The Run with this state in it. What the broker has added stays: warnings, and that attention was seen."""
        argv, attention = self.argv or run.argv, self.attention
        if attention and run.attention == structs.replace(attention, seen=True):
            attention = run.attention
        merged = {
            "attention": attention,
            "argv": argv,
            "cwd": self.cwd or run.cwd,
            "name": run.name or (base_name(argv[0]) if argv else ""),
            "warnings": list(dict.fromkeys([*run.warnings, *self.warnings])),
        }
        return structs.replace(run, **structs.asdict(self) | merged)


class RunSummary(Struct, frozen=True, kw_only=True):
    """The fields of a Run that a worker needs in order to serve its files, also once it has ended.

    They include all that a Run requires, so each of the two can be read as the other.
    """

    id: str
    name: str
    kind: str
    pty: bool
    argv: list[str]
    created_at: float
    status: str = "queued"
    started_at: float | None = None
    cols: int | None = None
    rows: int | None = None
    end_offset: int = 0

    @property
    def size(self) -> tuple[int, int]:
        """Columns and rows. A run on pipes is recorded at the usual size of a terminal."""
        return self.cols or 80, self.rows or 24


def base_name(path: str) -> str:
    """Not `os.path.basename`, since a worker's platform may not be the broker's."""
    return re.split(r"[/\\]", path)[-1]
