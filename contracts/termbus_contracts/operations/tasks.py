"""Operations on launchers and saved tasks. A request names a `workspace`, an absolute `cwd`, or both."""

from collections.abc import Iterable
from typing import Literal, Self

from msgspec import Struct, structs

from termbus_contracts.fields import (
    Cells,
    Done,
    EnvChanges,
    Id,
    Label,
    NonEmptyText,
    OsText,
    R,
    Record,
    Request,
)
from termbus_contracts.runs import Run, RunSpec
from termbus_contracts.traits import HasTraits, trait_fields


class ProfileInfo(Struct):
    name: str
    label: str
    argv: list[str]
    default: bool = False


class ProfileList(Struct):
    profiles: list[ProfileInfo]


class ListProfiles(Request[ProfileList]):
    """The launchers in the config, and the built-in ones that are installed."""

    op = "profiles"
    answered_by = "ptyworker"
    repeat = "safe"


class AboutFolder(Request[R], kw_only=True):
    """A request about the task files in one folder: `cwd`, or else the workspace's root."""

    workspace: Id | None = None
    cwd: NonEmptyText | None = None


class TaskInput(Struct, kw_only=True):
    """A value that a task asks its user for, as `${input:NAME}`."""

    name: str
    description: str = ""
    default: str | None = None
    options: list[str] = []
    """If there are any, the value must be one of these."""
    password: bool = False


class TaskInfo(Struct, kw_only=True):
    name: str
    source: str
    """The file that defines it, relative to the folder."""
    command: str
    """For people to read."""
    needs: list[str] = []
    has_dry_run: bool = False
    problem: str | None = None
    """Why it cannot be run."""
    inputs: list[TaskInput] = []
    """Those of the task and of all its steps."""
    id: str = ""
    """Tells it from the tasks of other files and folders, and stays when another file's task takes its name."""


class TaskList(Struct):
    tasks: list[TaskInfo]
    problems: list[str] = []
    """Files that could not be read, each with its name and line."""
    runs: list[Run] = []
    """If they were asked for: the latest run of each task, other than as a step. Newest first."""


class ListTasks(AboutFolder[TaskList]):
    """The saved and discovered tasks."""

    op = "tasks"
    repeat = "safe"
    costly = True

    search_up: bool = False
    """Add the tasks of the folders above, up to the repository's root. The nearest one of each name counts."""
    runs: bool = False


class TaskDefinition(RunSpec, kw_only=True):
    """A `[tasks.NAME]` table of termbus.toml."""

    needs: list[Label] = []
    env_file: list[NonEmptyText] | NonEmptyText | None = None
    dry_run: list[OsText] | NonEmptyText | None = None
    """A list is an argv, and a string is a line for the system shell."""


class SaveTask(AboutFolder[TaskInfo], kw_only=True):
    """Write a task to termbus.toml. A name that exists gives CONFLICT, unless `replace` or `merge` is set."""

    op = "save_task"
    repeat = "safe"

    name: Label
    task: TaskDefinition
    replace: bool = False
    merge: bool = False
    """Change only the fields that `task` gives, and keep the others."""
    unset: list[Label] = []
    """With `merge`: fields to put back to their defaults."""

    def with_given_fields(self, given: Iterable[str]) -> Self:
        """A struct cannot tell a field that was left out from one that was given its default, but its message can.

        `given` names the fields that the message had in `task`. Those that have their defaults are added to `unset`.
        """
        defaults = TaskDefinition()
        at_default = [name for name in given if getattr(self.task, name) == getattr(defaults, name)]
        return structs.replace(self, unset=[*self.unset, *at_default]) if self.merge else self


class TaskDetails(TaskInfo, kw_only=True):
    task: TaskDefinition | None = None
    """As termbus.toml has it, in the form that `save_task` takes. Null if it is from another file, or is invalid."""


class GetTask(AboutFolder[TaskDetails], kw_only=True):
    """One task, with its whole definition."""

    op = "get_task"
    repeat = "safe"

    name: Label
    search_up: bool = False


class DeleteTask(AboutFolder[Done], kw_only=True):
    """Remove a task from termbus.toml."""

    op = "delete_task"
    repeat = "never"

    name: Label


@trait_fields
class RunTask(AboutFolder[Run], HasTraits, kw_only=True):
    """Run a saved task after all that it needs. The result is its own run, whose `after` names those before it.

    Its traits are defaults, for each step that does not set its own.
    """

    op = "run_task"
    repeat = "with_key"

    name: Label
    env: EnvChanges = {}
    """Lies beneath the task's own variables."""
    clear_env: bool = False
    cols: Cells = 80
    rows: Cells = 24
    args: list[OsText] = []
    """Words to add to the named task's own command."""
    inputs: dict[Label, OsText] = {}
    """The values for `${input:NAME}`."""
    pty: bool = True
    """Whether a step that does not say so itself runs on a PTY, or on pipes."""
    search_up: bool = False
    """Take the task from the nearest folder that defines it, up to the repository's root."""
    attached: bool = False
    """A person is at its terminal. Otherwise pagers are turned off, since nobody would close them."""
    stdin: Literal["none", "pipe"] = "none"
    backpressure: bool = False
    """This and `stdin` are as in a RunSpec, for the task's own run."""
    step_backpressure: bool = False
    """Each of its steps waits for a reader too."""
    stderr: Literal["separate", "stdout"] = "separate"
    tty_socket: NonEmptyText | None = None
    tty_stdin: bool = False
    """This, `tty_socket` and `stderr` are as in a RunSpec, for each step that is on pipes."""
    origin: Label | None = None
    reuse: bool = False
    """If the task is live with these `args` and `inputs`, that run is the result, and nothing starts."""


class Plan(Struct):
    """What would start."""

    name: str
    argv: list[str]
    cwd: str
    pty: bool
    program: str | None
    """Where argv[0] was found."""
    withheld: list[str] = []


class DryRunResult(Struct):
    plans: list[Plan]
    executed: bool = False
    """The task's `dry_run` command ran, and the fields below are its result."""
    exit_code: int | None = None
    stdout: bytes = b""
    stderr: bytes = b""
    records: list[Record] = []
    warnings: list[str] = []


@trait_fields
class DryRun(AboutFolder[DryRunResult], HasTraits, kw_only=True):
    """Tell what a `spec`, or the saved task `name`, would start, and run that task's `dry_run` command."""

    op = "dry_run"
    duration = "unbounded"
    repeat = "never"

    name: Label | None = None
    spec: RunSpec | None = None
    env: EnvChanges = {}
    clear_env: bool = False
    args: list[OsText] = []
    inputs: dict[Label, OsText] = {}
    search_up: bool = False
    plain: bool = False
    """Give the command's output as the text that a terminal would be left showing."""
