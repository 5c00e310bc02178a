import os
import shlex
import subprocess

import pytest

from tests.support.stack import TERMBUS
from tests.support.waiting import DEADLINE, until


def _user_env(stack):
    left_out = ("TMUX", "COLUMNS", "LINES", "PYTHONUNBUFFERED")
    inherited = {name: value for name, value in stack.env.items() if name not in left_out}
    return inherited | {"PATH": f"{os.path.dirname(TERMBUS)}:{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}


@pytest.fixture
def sh(stack):
    """Runs a line of bash with `termbus` on PATH."""

    def run(line):
        options = {"env": _user_env(stack), "cwd": stack.root, "stdin": subprocess.DEVNULL, "timeout": 4 * DEADLINE}
        return subprocess.run(["bash", "-c", line], capture_output=True, text=True, **options)

    return run


class OuterTerminal:
    """The user's own terminal: a shell in a tmux server of the test's own, from which the screen can be read."""

    def __init__(self, stack, socket):
        self._env = _user_env(stack)
        self._argv = ["tmux", "-f", os.devnull, "-S", str(socket)]
        self.tmux("new-session", "-d", "-x", "100", "-y", "30", "-c", str(stack.root), "PS1='outer> ' bash --norc")
        self.shows("outer>")

    def tmux(self, *words):
        return subprocess.check_output([*self._argv, *words], env=self._env, text=True, timeout=DEADLINE)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def enter(self, line):
        self.tmux("send-keys", "-l", line if isinstance(line, str) else shlex.join(line))
        self.press("Enter")

    def clear(self):
        """After this, `shows` cannot be satisfied by what an earlier command printed."""
        self.enter("clear")
        until(lambda: "\n" not in (text := self.screen().strip()) and text.endswith(">"), "a clear screen")

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J")

    def ask(self, formats):
        return self.tmux("display-message", "-p", formats).strip()

    def shows(self, text):
        try:
            until(lambda: text in self.screen(), f"{text!r} to show")
        except AssertionError as error:
            error.add_note(self.screen())
            raise


@pytest.fixture
def outer(stack, tmp_path_factory):
    terminal = OuterTerminal(stack, tmp_path_factory.mktemp("tmux") / "s")
    yield terminal
    terminal.tmux("kill-server")
