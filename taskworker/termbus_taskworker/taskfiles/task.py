"""A task, whichever file it comes from."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import structs

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskDefinition, TaskInput
from termbus_contracts.stack_plans import TASK_PREFIX
from termbus_taskworker.taskfiles.file_text import file_error
from termbus_taskworker.taskfiles.shells.dialect import with_arguments


class Invocation(NamedTuple):
    """What one request brings to a task's definition."""

    variables: Mapping[str, str]
    """The environment that the task would have without its own `env`. Its `${...}` and its PORT are read from this."""
    is_secret: Callable[[str], bool]
    args: list[str]
    """Words for its command. Only the task that was named has any."""
    inputs: Mapping[str, str]
    """A value for each of its inputs."""


@dataclass
class Task:
    name: str
    command: str = ""
    """As written, with no variable filled in, so that a listing holds no secret. Empty if it has only `needs`."""
    define: Callable[[Invocation], TaskDefinition] | None = None
    """Builds its definition for one request. None only if it has a `problem`."""
    needs: list[str] = field(default_factory=list)
    in_sequence: bool = False
    """Each of `needs` waits for the one before it."""
    background: bool = False
    """It is not expected to end, as with VS Code's `isBackground`."""
    has_dry_run: bool = False
    problem: str | None = None
    """Why it cannot run."""
    source: str = ""
    """The file that defines it."""
    prefix: str = ""
    """That of its kind of file, as in `npm:build`."""
    id: str = ""
    """Its folder, its prefix and its name in its own file."""
    inputs: list[TaskInput] = field(default_factory=list)
    saved: TaskDefinition | None = None
    """Its table, if it is from termbus.toml."""
    ready_output: str | None = None
    """For a background task: a regular expression for the line that says that it is ready."""
    ready_problem: str | None = None
    """Why its pattern cannot be used. That matters only to a task that waits for it."""
    line_of: Callable[..., int | None] = lambda *path: None
    """The line of one of its fields, by the path of keys, or with no path its first line."""

    @property
    def key(self) -> str:
        """Unique among the tasks and the processes of its folder."""
        return TASK_PREFIX + self.name

    @property
    def reference(self) -> str:
        """What `needs` calls it, with no doubt about what is meant."""
        return self.name

    def error(self, why: str, *path: str) -> TermbusError:
        return file_error(self.source, self.line_of(*path), why)


@dataclass
class ParsedFile:
    """What one file holds. `problems` are about parts of it that belong to no task."""

    tasks: list[Task] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    unlisted: list[Task] = field(default_factory=list)
    """Tasks that a listing leaves out. A name means one of these only if it means no listed task."""


def fixed(definition: TaskDefinition) -> Callable[[Invocation], TaskDefinition]:
    """The `define` of a task that takes nothing from a request but its arguments."""
    return lambda invocation: plus_arguments(definition, invocation.args)


def tool_task(name: str, argv: list[str], before_args: tuple[str, ...] = ()) -> Task:
    """A task that another tool runs. `before_args` goes between `argv` and the arguments, if there are any."""

    def define(invocation: Invocation) -> TaskDefinition:
        return TaskDefinition(argv=[*argv, *before_args, *invocation.args] if invocation.args else argv)

    return Task(name, shlex.join(argv), define)


def plus_arguments(definition: TaskDefinition, args: list[str]) -> TaskDefinition:
    field_name = "shell" if definition.shell else "argv"
    return structs.replace(definition, **{field_name: with_arguments(definition.shell or definition.argv, args)})


def command_text(definition: TaskDefinition) -> str:
    return definition.shell or shlex.join(
        [definition.profile, *definition.argv] if definition.profile else definition.argv
    )
