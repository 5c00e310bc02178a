"""Resolving a LaunchSpec into a Launch."""

import errno
import os
from collections.abc import Callable, Mapping

from msgspec import Struct, structs

from termbus_contracts.config import Config
from termbus_contracts.errors import printable
from termbus_contracts.launch import LaunchSpec
from termbus_contracts.operations.tasks import Plan
from termbus_contracts.traits import Traits
from termbus_runtime.run_mark import UID_VARIABLE
from termbus_workercore import system
from termbus_workercore.launching.environment import child_environment
from termbus_workercore.launching.folders import resolve_folder
from termbus_workercore.launching.profiles import DEFAULT, find_profile
from termbus_workercore.system.interface import Command


class Launch(Struct):
    argv: list[str]
    cwd: str
    env: dict[str, str]
    withheld: list[str] = []
    traits: Traits | None = None

    def program(self) -> str | None:
        """Where argv[0] is, by the run's own folder and PATH and not the worker's."""
        return system.find_program(self.argv[0], self.cwd, self.env)

    def command(self, uid: str, warn: Callable[[str], None] = lambda warning: None) -> Command:
        """Raises FileNotFoundError if there is no such program."""
        if (program := self.program()) is None:
            raise FileNotFoundError(errno.ENOENT, "no such program")
        return Command(uid, program, self.argv, self.cwd, self.env | {UID_VARIABLE: uid}, self.traits, warn)

    def with_command(self, command: list[str] | str) -> "Launch":
        """Another command, in the same folder and environment, and with the same traits. It has no caller."""
        argv = system.shell_argv(command) if isinstance(command, str) else command
        return structs.replace(self, argv=argv, traits=self.traits and structs.replace(self.traits, caller=None))

    def plan(self, spec: LaunchSpec) -> Plan:
        argv, program = [printable(word) for word in self.argv], self.program()
        name = printable(spec.name or os.path.basename(self.argv[0]))
        return Plan(name, argv, printable(self.cwd), spec.on_pty, program and printable(program), self.withheld)


def resolve(spec: LaunchSpec, root: str | None, config: Config, inherited: Mapping[str, str]) -> Launch:
    cwd = resolve_folder(spec.cwd, root)
    profile = None
    if spec.shell:
        argv = system.shell_argv(spec.shell)
    elif spec.profile or not spec.argv:
        profile = find_profile(spec.profile or DEFAULT, config, inherited)
        argv = [profile.program, *profile.args, *spec.argv]
    else:
        argv = spec.argv
    return Launch(argv, cwd, *child_environment(spec, profile, config, inherited, cwd), _traits(spec, config))


def _traits(spec: LaunchSpec, config: Config) -> Traits | None:
    """A worker that joins a broker elsewhere is meant to be apart from the caller, even in a container beside it."""
    if config.bus.host and spec.traits and spec.traits.caller:
        return structs.replace(spec.traits, caller=structs.replace(spec.traits.caller, confinement={}))
    return spec.traits
