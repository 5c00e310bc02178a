"""Holding one of a stack's processes at a chosen moment, so that a fault lands exactly there."""

import os
import subprocess
from contextlib import contextmanager

from tests.support.stack import PROGRAMS
from tests.support.waiting import DEADLINE, until


class Pauses:
    """Make this before the stack is up."""

    def __init__(self, stack):
        self._folder = stack.user_home / "pauses"
        self._folder.mkdir()
        stack.env["STACK_PAUSES"] = str(self._folder)
        add_python_path(stack, PROGRAMS / "pausing")

    @contextmanager
    def at(self, moment, words):
        """Hold each process with `words` in its command line at `start` (of `-m`), `exit`, `os.exec` or `os.kill`.

        Gives a function that waits until one has got there.
        """
        (new := self._folder / "new").write_text(words)
        request = new.rename(self._folder / moment)
        try:
            yield lambda: until(lambda: self.holds(moment), f"{words} to reach {moment}")
        finally:
            request.unlink()

    def holds(self, moment):
        return (self._folder / f"{moment}.reached").exists()


def add_python_path(stack, folder):
    stack.env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), stack.env.get("PYTHONPATH")]))


class Command:
    """A `termbus` command that runs while the test goes on."""

    def __init__(self, stack, *args):
        self._process = subprocess.Popen([stack.termbus, *args], env=stack.env, stderr=subprocess.PIPE, text=True)

    def result(self):
        """Its exit code and its stderr."""
        try:
            errors = self._process.communicate(timeout=DEADLINE)[1]
        finally:
            self._process.kill()
        return self._process.returncode, errors
