"""What to run, what became of it, and the states in between."""

import re
from fnmatch import translate
from functools import cache
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct, structs

from termbus_contracts.fields import (
    Cells,
    Count,
    EnvChanges,
    Id,
    Label,
    NonEmptyText,
    OsText,
    Record,
    Request,
    Seconds,
    Signal,
    VariableName,
)
from termbus_contracts.themes import ThemeName
from termbus_contracts.traits import HasTraits, trait_contradiction, trait_fields

TRANSITIONS: dict[str, frozenset[str]] = {
    "queued": frozenset({"running", "skipped", "stopped", "failed", "lost"}),
    "running": frozenset({"succeeded", "failed", "stopped", "lost"}),
    "succeeded": frozenset(),
    "failed": frozenset(),
    "stopped": frozenset(),
    "lost": frozenset(),
    "skipped": frozenset(),
}
LIVE = ("queued", "running")

# Replies hold plain strings, so that a reader survives a value that a later release adds.
Status = Annotated[str, Meta(examples=list(TRANSITIONS))]
Kind = Annotated[str, Meta(examples=["task", "terminal"])]

RUN_VARIABLES = (
    "TERMBUS_RUN_ID",
    "TERMBUS_RUN_UID",
    "TERMBUS_DETACHED",
    "TERMBUS_RECORDS_FD",
    "TERMBUS_RECORDS_PIPE",
    "TERMBUS_RECORDS_ID",
)
"""Set by termbus alone: neither a request nor an inherited environment can supply them."""

TERMINAL_VARIABLES = (
    "TERM", "COLORTERM", "COLORFGBG", "COLUMNS", "LINES", "TERMCAP", "TERM_*", "TMUX", "TMUX_PANE", "STY", "WINDOW",
    "WINDOWID", "ZELLIJ*", "VTE_VERSION", "KITTY_*", "ITERM_*", "LC_TERMINAL*", "WEZTERM_*", "ALACRITTY_*", "GHOSTTY_*",
    "KONSOLE_*", "GNOME_TERMINAL_*", "WT_SESSION", "WT_PROFILE_ID", "VSCODE_*", "SSH_TTY", "GPG_TTY",
)  # fmt: skip
"""Patterns of the names that describe one particular terminal, and so are untrue in any other."""

FOLDER_UNSURE = "its last command may have changed its folder: `current_dir` is that of its last prompt"
"""A terminal's warning about its `current_dir`, which a rerun passes on."""


def describes_terminal(variable: str) -> bool:
    return bool(_terminal_variable().match(variable))


@cache
def _terminal_variable() -> re.Pattern[str]:
    return re.compile("|".join(map(translate, TERMINAL_VARIABLES)))


class Attention(Struct):
    """A run asked for its user. `count` goes up by one each time."""

    cause: Annotated[str, Meta(examples=["bell", "notification", "prompt", "password", "waiting"])]
    text: str
    count: int
    at: float
    seen: bool = False
    """Someone has answered it, or has looked."""


class Run(Struct, kw_only=True):
    """One started or waiting command. It never holds the values of its environment."""

    id: str
    name: str
    kind: Kind
    pty: bool
    argv: list[str]
    cwd: str | None = None
    workspace: str | None = None
    group: str | None = None
    status: Status = "queued"
    exit_code: int | None = None
    signal: str | None = None
    reason: str | None = None
    message: str | None = None
    pid: int | None = None
    worker: str | None = None
    cols: int | None = None
    rows: int | None = None
    title: str | None = None
    end_offset: int = 0
    incomplete: bool = False
    created_at: float
    started_at: float | None = None
    ended_at: float | None = None
    profile: str | None = None
    task: str | None = None
    """The saved task that it runs."""
    after: list[str] = []
    detached: bool = False
    takes_input: bool = False
    size_offset: int = 0
    """Where its output stood when it took its present `cols` and `rows`."""
    current_dir: str | None = None
    withheld: list[str] = []
    """Names that the worker inherited and kept from the run, because they match `env.deny`."""
    warnings: list[str] = []
    attention: Attention | None = None
    record_count: int = 0
    progress: Record | None = None
    """Its latest `progress` record."""
    result: Record | None = None
    """Its latest `result` record."""
    revision: int = 0
    """Numbers every change to any run in order, so the higher of two copies is the newer."""
    removed: bool = False
    parent: str | None = None
    """The id of the run that this one is a step of."""
    failed_step: str | None = None
    """The id of the first of its steps that did not succeed."""
    blocked_by: list[str] = []
    """What it waits for while it is queued: the ids of runs and `process:NAME`, and after those `group:NAME`."""
    substate: Annotated[str, Meta(examples=["working", "waiting", "idle"])] | None = None
    """While it runs, and if that is known: `waiting` for a person, `idle` at a prompt, or else `working`."""
    stack: str | None = None
    """The root of the stack that started it, or whose processes it needs."""
    process: str | None = None
    """The process that it is one start of: its name in the `stack`, or else the id of the workspace that has it."""
    priority: int = 0
    retries: int = 0
    attempt: int = 1
    """Which try it is at, or was at when it ended."""
    retry_at: float | None = None
    """When its next try is due, while it waits for that."""
    last_failure: str | None = None
    """Why the latest try failed that was to be followed by another."""
    substate_since: float | None = None
    foreground: str | None = None
    """The name of the program in the foreground of its PTY."""
    origin: str | None = None
    """What started it, if that said so. `termbus mcp` says `mcp`."""
    task_id: str | None = None
    """The `id` of the saved task that it runs, as `tasks` lists that."""
    stopping: bool = False
    """It is being stopped, and has not ended yet."""
    restarted_as: str | None = None
    """The id of the latest run that `rerun` started in its place, after it had ended."""

    @property
    def ended(self) -> bool:
        return self.status not in LIVE


@trait_fields
class RunSpec(Request[Run], HasTraits, kw_only=True):
    """Start a run, or queue it."""

    op = "run"
    repeat = "with_key"

    argv: list[OsText] = []
    shell: NonEmptyText | None = None
    profile: Label | None = None
    kind: Literal["task", "terminal"] = "task"
    pty: bool | None = None
    id: Id | None = None
    name: Label | None = None
    workspace: Id | None = None
    cwd: NonEmptyText | None = None
    env: EnvChanges = {}
    clear_env: bool = False
    path: list[NonEmptyText] = []
    pass_env: list[VariableName] = []
    cols: Cells = 80
    rows: Cells = 24
    theme: ThemeName = "dark"
    stdin: Literal["none", "pipe"] = "none"
    backpressure: bool = False
    group: Label | None = None
    if_busy: Literal["queue", "refuse"] = "queue"
    after: list[Id] = []
    timeout: Seconds | None = None
    stop_signals: Annotated[list[Signal], Meta(max_length=8)] = []
    grace: Seconds = 3.0
    on_stop: list[OsText] | NonEmptyText | None = None
    """A list is an argv, and a string is a line for the system shell."""
    fail_on: Annotated[list[Annotated[str, Meta(min_length=1, max_length=1000)]], Meta(max_length=100)] = []
    recording: bool = True
    records_from_output: bool = False
    detached: bool = False
    elevate: bool = False
    worker: Id | None = None
    stderr: Literal["separate", "stdout"] = "separate"
    """With `stdout`, both streams are one pipe, so their order is exact."""
    tty_socket: NonEmptyText | None = None
    """For a run on pipes: a Unix socket of the caller's, which is sent the master of the run's controlling terminal."""
    tty_stdin: bool = False
    """With `tty_socket` and a stdin pipe: that terminal is its stdin, and the caller types its `input` there."""
    priority: Annotated[int, Meta(ge=-(2**53), le=2**53)] = 0
    """Of the runs that are queued in its group, the higher goes first."""
    retries: Count = 0
    """How many more tries it gets after a failure or a timeout."""
    origin: Label | None = None

    @property
    def on_pty(self) -> bool:
        return self.kind == "terminal" or self.elevate or bool(self.pty)

    def sized(self, cols: int, rows: int) -> Self:
        """With this size, unless it has one of its own."""
        usual = RunSpec()
        return (
            structs.replace(self, cols=cols, rows=rows) if (self.cols, self.rows) == (usual.cols, usual.rows) else self
        )

    def contradiction(self) -> str | None:
        """Why these fields cannot go together, if they cannot."""
        rules = (
            (self.shell and (self.argv or self.profile), "`shell` is a whole command: leave out `argv` and `profile`"),
            (
                self.kind == "task" and not (self.argv or self.shell or self.profile),
                "a task needs a command: give `argv`, `shell` or `profile`",
            ),
            (self.argv[:1] == [""] and not self.profile, "the program's name, `argv[0]`, is empty"),
            (self.on_stop == [], "`on_stop` is an empty command"),
            (self.pty is False and self.on_pty, "a terminal or an elevated run needs a PTY: leave out `pty`"),
            (
                self.detached and (self.on_pty or self.stdin == "pipe" or self.backpressure),
                "a `detached` run writes straight to files: it cannot have a PTY, stdin, `elevate` or `backpressure`",
            ),
            (
                self.retries and (self.stdin == "pipe" or self.backpressure),
                "`retries` cannot go with `stdin` or `backpressure`: a failed try would use up part of the stream",
            ),
            (self.retries and self.kind == "terminal", "a terminal is never tried again: leave out `retries`"),
            (self.id in self.after, "a run cannot come `after` itself"),
        )
        return next((message for broken, message in rules if broken), None) or trait_contradiction(self)
