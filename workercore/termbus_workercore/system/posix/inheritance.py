"""Giving a child the traits that its run asks for.

Nearly always it would inherit the same from the worker. Then nothing has to run between fork and exec, and `subprocess`
can use vfork, which does not copy the worker's page tables.
"""

import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import lru_cache
from typing import Any

assert sys.platform != "win32"

from termbus._traits import posix
from termbus._traits.changes import TraitChanges
from termbus._traits.system import SETTERS, machine, read_confinement, read_traits
from termbus_contracts.traits import Caller
from termbus_workercore.system.interface import Command
from termbus_workercore.system.posix.passed_descriptors import renumber, take_descriptors
from termbus_workercore.system.posix.spawning import can_ignore, child_nofile_limit, ignore_signals, raise_nofile_limit
from termbus_workercore.system.trait_plan import NO_DESCRIPTORS, confinement_warnings, plan_traits

_SETTABLE = {"umask", *SETTERS}


class Inheritance:
    """What one spawn has to do. Make it before the child is marked, and before its descriptors are opened."""

    def __init__(self, command: Command) -> None:
        self.restore_limit = raise_nofile_limit()
        inherited, confinement = _own_state(int(time.monotonic()))
        self.changes, self._warnings = plan_traits(command.traits, inherited, _SETTABLE)
        self.umask: int = self.changes.pop("umask", -1)
        """As `subprocess` takes it, which can set it after a vfork."""
        self._warn = command.warn
        self._setter = TraitChanges(self.changes) if self.changes else None
        self._descriptors: dict[int, int] = {}
        self._caller = caller = command.traits.caller if command.traits else None
        if caller and _is_here(caller):
            self._warnings += confinement_warnings(caller.confinement, confinement)

    def take_descriptors(self, env: dict[str, str], records: int, until_spawned: ExitStack) -> list[int]:
        """Take those that the caller passes, and give the copies, which `preexec` renumbers in the child.

        If there are any, `preexec` also passes on `records` and closes the rest, so `subprocess` must do neither.
        """
        if self._caller and (path := self._caller.descriptor_socket):
            try:
                if not _is_here(self._caller):
                    raise OSError("its caller is on another machine")
                self._descriptors = take_descriptors(path, env, records, until_spawned)
            except (FileNotFoundError, ConnectionError):
                cause = "the caller has gone, or is out of the worker's reach, or an earlier try took them"
                self._warnings.append(f"{NO_DESCRIPTORS}: {cause}")
            except OSError as error:
                self._warnings.append(f"{NO_DESCRIPTORS}: {error.strerror or error}")
        return list(self._descriptors.values())

    def avoid_fork(self, until_spawned: ExitStack) -> None:
        """Under `nohup` or `&`, ignored signals are the only change. The child can then inherit them after all."""
        if set(self.changes) == {"ignored_signals"} and can_ignore(names := self.changes["ignored_signals"]):
            ignore_signals(names, until_spawned)
            self._setter = None

    @property
    def preexec(self) -> Callable[[], None] | None:
        """What the child must call last before its exec, if anything. It does not set the umask."""
        return self._apply if self._setter or self._descriptors or self.restore_limit else None

    def report(self, more: Iterable[str] = ()) -> None:
        """Warn of all that the child did not get. Call this once it has started."""
        for warning in (*self._warnings, *more, *(self._setter.warnings() if self._setter else ())):
            self._warn(warning)

    def _apply(self) -> None:
        if self._descriptors:
            renumber(self._descriptors)
        if self.restore_limit:
            self.restore_limit()
        if self._setter:
            self._setter.apply()


def _is_here(caller: Caller) -> bool:
    """A caller in a chroot may have no /proc, and then knows the machine only by its name."""
    return caller.machine == machine() or caller.machine == posix.machine()


@lru_cache(maxsize=1)
def _own_state(second: int) -> tuple[dict[str, Any], dict[str, str]]:
    """What a child inherits, and the worker's confinement. They change only from outside, as by `renice`."""
    inherited = read_traits()
    inherited["rlimits"]["nofile"] = posix.describe_limit(*child_nofile_limit())
    # `prepare_to_spawn` sees to this.
    inherited["ignored_signals"] = inherited["blocked_signals"] = []
    return inherited, read_confinement()
