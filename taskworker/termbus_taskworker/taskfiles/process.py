"""A process of a stack, whichever file it comes from. It is a task with rules for keeping it up."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta, Struct

from termbus_contracts.fields import Count, NonEmptyText, OsText, Seconds
from termbus_taskworker.taskfiles.task import Task

PROCESS_PREFIX = "process:"
"""In `needs`, it means the process even if a task has the same name."""
HIGHEST_PORT = 65535

Port = Annotated[int, Meta(ge=1, le=HIGHEST_PORT)]


class Ready(Struct, kw_only=True):
    port: Port | bool | None = None
    http: NonEmptyText | None = None
    output: NonEmptyText | None = None
    command: list[OsText] | NonEmptyText | None = None
    timeout: Seconds = 60.0


class ProcessRules(Struct, kw_only=True):
    """The fields that a process has and a task does not."""

    ready: Ready | None = None
    restart: Literal["on-failure", "always", "never"] = "on-failure"
    max_restarts: Count | None = None
    port: Port | Literal["auto"] | None = None
    watch: list[NonEmptyText] = []
    schedule: NonEmptyText | None = None


@dataclass
class Process(Task):
    rules: ProcessRules = field(default_factory=ProcessRules)
    given_port: Callable[[Mapping[str, str]], int] | None = None
    """For a Procfile's line, which names no port: the one that foreman gives it in an environment."""
    listens: bool = True
    """Whether it is likely to listen on its port. Each line of a Procfile gets one, and most never use it."""

    @property
    def key(self) -> str:
        return self.name

    @property
    def reference(self) -> str:
        return PROCESS_PREFIX + self.name
