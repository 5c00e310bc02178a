"""A task, whichever file it comes from."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from termbus_contracts.operations.tasks import TaskDefinition


class Surroundings(NamedTuple):
    """What a task's variables are filled from."""

    variables: Mapping[str, str]
    """The environment that the task would have before its own is laid over it."""
    is_secret: Callable[[str], bool]


@dataclass
class Task:
    name: str
    command: str = ""
    """As written, with no variable filled in, so that a listing holds no secret. Empty if it only gathers others."""
    define: Callable[[Surroundings], TaskDefinition] | None = None
    """None only if it has a `problem`."""
    needs: list[str] = field(default_factory=list)
    in_sequence: bool = False
    """Each of `needs` waits for the one before it."""
    endless: bool = False
    has_dry_run: bool = False
    problem: str | None = None
    source: str = ""


@dataclass
class Found:
    """What one file holds. `problems` are about parts of it that belong to no task."""

    tasks: list[Task] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def fixed(definition: TaskDefinition) -> Callable[[Surroundings], TaskDefinition]:
    """The `define` of a task that is the same in any surroundings."""
    return lambda _: definition


def readable(definition: TaskDefinition) -> str:
    return definition.shell or shlex.join(
        [definition.profile, *definition.argv] if definition.profile else definition.argv
    )
