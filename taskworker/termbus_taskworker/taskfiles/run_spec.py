"""From the definition of a task or a process to its RunSpec, for one caller."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from msgspec import structs

from termbus_contracts import wire
from termbus_contracts.config import Config
from termbus_contracts.errors import TermbusError
from termbus_contracts.launch import LaunchSpec
from termbus_contracts.operations.tasks import TaskDefinition
from termbus_contracts.runs import RunSpec
from termbus_taskworker.taskfiles.env_file import read_env_file
from termbus_taskworker.taskfiles.task import Invocation, Task
from termbus_taskworker.taskfiles.unattended import without_pagers_and_editors
from termbus_workercore.launching.environment import child_environment
from termbus_workercore.launching.folders import resolve_folder
from termbus_workercore.launching.worker_environment import WORKER_ENVIRONMENT

# A task that only gathers others is still a run, so that there is one thing to wait for.
_NOTHING = "exit 0"


@dataclass
class SpecBuilder:
    folder: Path
    root: str | None
    env: dict[str, str | None]
    clear_env: bool
    config: Config
    pty: bool = True
    attached: bool = False

    @cached_property
    def inherited(self) -> Mapping[str, str]:
        caller = LaunchSpec(env=self.env, clear_env=self.clear_env)
        return child_environment(
            caller, None, self.config, WORKER_ENVIRONMENT.for_run(caller), str(self.folder)
        ).variables

    def invocation(self, inputs: Mapping[str, str], variables: Mapping[str, str]) -> Invocation:
        deny = self.config.env.deny
        return Invocation(variables, lambda name: any(fnmatch(name, pattern) for pattern in deny), [], inputs)

    def spec(self, task: Task, definition: TaskDefinition, own_env: Mapping[str, str | None], cwd: str) -> RunSpec:
        """`own_env` is all that the files set: `env`, and what the env files hold."""
        fields = {name: getattr(definition, name) for name in RunSpec.__struct_fields__} | {
            "name": definition.name or task.name,
            "cwd": cwd,
            "env": {**self._callers_env(definition), **own_env},
            "clear_env": definition.clear_env or self.clear_env,
        }
        # Values from JSON and from the environment have not been through the contract yet.
        spec = wire.validate(fields, RunSpec, task.source)
        if not task.command and spec.kind == "task":
            spec = structs.replace(spec, shell=_NOTHING, pty=False)
        elif spec.pty is None:
            needs_pipes = spec.detached or spec.backpressure or spec.stdin == "pipe"
            spec = structs.replace(spec, pty=(self.pty or spec.on_pty) and not needs_pipes)
        if why := spec.contradiction():
            raise TermbusError("INVALID", f"{task.source}: {why}")
        # A terminal is there for a person to come to.
        if spec.on_pty and spec.kind == "task" and not self.attached:
            spec.env |= without_pagers_and_editors({} if definition.clear_env else self.inherited, own_env)
        return spec

    def cwd(self, definition: TaskDefinition, may_come_later: bool) -> str:
        cwd = Path(os.path.realpath(self.folder / os.path.expanduser(definition.cwd or "")))
        is_allowed = self.root is None or cwd.is_relative_to(os.path.realpath(self.root))
        # An earlier step may create the folder. It is checked again when its own step starts.
        if may_come_later and not os.path.lexists(cwd) and is_allowed:
            return str(cwd)
        return resolve_folder(str(cwd), self.root)

    def files_env(
        self, definition: TaskDefinition, base: Mapping[str, str] | None, pinned: Mapping[str, str] | None = None
    ) -> dict[str, str]:
        """The values in its env files. They are filled from `base`, or with none are as written."""
        env: dict[str, str] = {}
        for name in [definition.env_file] if isinstance(definition.env_file, str) else definition.env_file or []:
            known = None if base is None else {**base, **env}
            if (values := read_env_file(self.folder, name, known, pinned)) is None:
                raise TermbusError("INVALID", f"its `env_file` {name} does not exist in {self.folder}")
            env |= values
        return env

    def _callers_env(self, definition: TaskDefinition) -> dict[str, str | None]:
        if not (definition.clear_env and self.clear_env):
            return self.env
        # The caller has sent its whole environment, and that is what this task asks to be rid of.
        cleared = LaunchSpec(clear_env=True, pass_env=definition.pass_env)
        sent = {name: value for name, value in self.env.items() if value is not None}
        kept = child_environment(cleared, None, self.config, sent, "").variables
        return {name: value for name, value in kept.items() if name != "PWD"}
