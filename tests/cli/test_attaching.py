"""What attaching does to the user's terminal: its keyboard modes and its scrollback."""

import os
import re
import select
import signal
from collections import Counter

import psutil
import pytest
from ptyprocess import PtyProcess

from tests.support.ghostty_terminal import CTRL, NUM_LOCK, GhosttyTerminal
from tests.support.stack import TERMBUS
from tests.support.waiting import until

USERS_FLAGS = 4
# Runs termbus with the words of each line that is typed.
SHELL = 'trap : INT; n=0; while read -r words; do "$0" $words; n=$((n + 1)); echo "back $n: ${#words} bytes"; done'


class GhosttyWindow:
    def __init__(self, stack):
        self._shell = PtyProcess.spawn(["sh", "-c", SHELL, TERMBUS], env=stack.env, dimensions=(24, 80))
        self.terminal = GhosttyTerminal(80, 24)
        self.terminal.on_reply(self.send)
        self.terminal.feed(f"\x1b[>{USERS_FLAGS}u")

    def send(self, data):
        os.write(self._shell.fd, data)

    def has_output(self):
        return select.select([self._shell.fd], [], [], 0)[0]

    def until(self, condition, what):
        def draw_and_check():
            while self.has_output():
                self.terminal.feed(os.read(self._shell.fd, 65536))
            return condition()

        until(draw_and_check, what)

    def shows(self, text):
        self.until(lambda: text in self.terminal.text(), f"{text!r} to show")

    def command(self):
        (child,) = psutil.Process(self._shell.pid).children()
        return child

    def close(self):
        self._shell.close(force=True)


@pytest.fixture
def window(stack):
    window = GhosttyWindow(stack)
    yield window
    window.close()


@pytest.mark.crash
@pytest.mark.usefixtures("cold_stack")
def test_keyboard_modes_are_the_programs_while_attached_and_the_users_afterwards(stack, window):
    terminal = window.terminal
    modes = r"\033[>1u\033[>4;2m\033[?1049h\033[>31u"
    run = stack.start(shell=f"stty raw -echo; printf '{modes}ready'; cat -v", pty=True, id="it")
    stack.expect(run, "ready")

    def attach():
        window.send(b"attach it\n")
        window.until(lambda: terminal.flags == 31, "the program's flags")

    def is_back(number):
        window.shows(f"back {number}:")
        # The shell would read anything that was left for it as the start of this line.
        window.send(b"--version\n")
        window.shows(f"back {number + 1}: {len('--version')} bytes")
        assert terminal.pop_stack() == [USERS_FLAGS]
        assert not terminal.modifies_other_keys
        terminal.feed(f"\x1b[>{USERS_FLAGS}u")

    attach()
    window.send(terminal.key("a"))
    window.shows("^[[97;;97u")
    window.send(terminal.key("]", CTRL | NUM_LOCK))
    # The key goes up once the command has begun to leave, but before the terminal has heard of that.
    until(window.has_output)
    window.send(terminal.key("]", CTRL | NUM_LOCK, "RELEASE"))
    is_back(1)

    stack.crash("ptyworker-1")
    attach()
    window.command().send_signal(signal.SIGTERM)
    is_back(3)

    attach()
    stack.cli("stop", "it")
    is_back(5)
    assert stack.output(run).endswith(b"ready^[[97;;97u")


def test_modify_other_keys_leaves_esc_and_the_detach_key_working(stack, window):
    terminal = window.terminal
    (stack.root / "asks").write_text(r"stty raw -echo; printf '\033[>4;2mready'; cat -v")
    window.send(f"run --pty --id it -- sh {stack.root}/asks\n".encode())
    window.shows("ready")
    assert terminal.modifies_other_keys
    window.send(b"\x1b")
    window.shows("ready^[")
    window.send(terminal.key("]", CTRL))
    window.shows("back 1")

    window.send(b"attach --read-only it\n")
    window.until(lambda: terminal.text() == "ready^[", "the screen")
    assert (terminal.flags, terminal.modifies_other_keys) == (USERS_FLAGS, False)
    window.send(b"\x03")
    window.shows("back 2")


def test_each_line_is_in_the_outer_scrollback_once_however_often_one_attaches(stack, outer):
    outer.tmux("set-option", "-s", "extended-keys", "on")
    prints = r"""printf '\033[>4;2m'; while read -r lines; do seq -f "line-%g $(printf %0110d 0)" $lines; done"""
    run = stack.start(shell=prints, pty=True, id="it")

    def print_lines(first, last):
        stack.type(run, f"{first} {last}\r")
        stack.expect(run, f"line-{last} ")

    def attach(last):
        outer.enter("termbus attach it; echo left $?")
        outer.shows(f"line-{last} ")
        text = outer.tmux("capture-pane", "-p", "-J", "-S", "-")
        assert Counter(map(int, re.findall(r"line-(\d+)", text))) == Counter(range(1, last + 1))
        assert "my 0wn" in text

    def detach():
        outer.press("C-]")
        outer.shows("left 0")

    outer.enter("echo my $?wn")
    print_lines(1, 100)
    attach(100)
    detach()
    attach(100)
    print_lines(101, 150)
    outer.shows("line-150 ")
    detach()
    print_lines(151, 200)
    stack.cli("resize", "it", "47", "11")
    attach(200)
    detach()

    outer.tmux("new-window", "bash --norc")
    outer.enter("echo my $?wn")
    attach(200)
