"""The thread that relays between the user's terminal and the terminals of runs.

- The user's terminal does the echo, the line editing and Ctrl+C, in whatever modes a run has set on its own.
- Keys are read only for a run that wants them, so the others stay for the shell, or for a pager in the same pipeline.
- Of several runs that want them, the one whose prompt is the latest gets them.
"""

import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

assert sys.platform != "win32"

import termios

from termbus_cli import console
from termbus_cli.signals import exit_on_signals
from termbus_cli.terminal_relay.posix.run_terminal import Interest, RunTerminal
from termbus_cli.terminal_relay.posix.user_terminal import UserTerminal

# Nothing signals that a run has begun to read, or that this job is back in the foreground. So both are polled: at once
# after some input, which keeps a long paste fast, and then less and less often.
_FIRST_POLL_SECONDS = 0.0005
_LAST_POLL_SECONDS = 0.1
# An editor resets the screen before it suspends itself. That output comes over the bus, and must be shown first.
_LAST_OUTPUT_SECONDS = 0.15
# A worker sends its descriptors as soon as it has connected.
_RECEIVE_SECONDS = 2.0
_MAX_DESCRIPTORS = 3
# A socket's path has about 100 bytes.
_MAX_FOLDER_BYTES = 64


@contextmanager
def relaying() -> Iterator["Relay | None"]:
    with ExitStack() as stack:
        try:
            descriptor = os.open("/dev/tty", os.O_RDWR | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            stack.enter_context(exit_on_signals())
            relay = Relay(UserTerminal(descriptor), _listen(stack))
        except (OSError, termios.error):
            relay = None
        if relay:
            stack.enter_context(console.on_suspend(relay.suspended))
            stack.enter_context(relay.running())
        yield relay


def _listen(stack: ExitStack) -> socket.socket:
    """In a folder of its own, which only this user can enter. Importing `tempfile` would slow every start."""
    parent = os.environ.get("TMPDIR", "")
    if not os.path.isabs(parent) or len(os.fsencode(parent)) > _MAX_FOLDER_BYTES or not os.access(parent, os.W_OK):
        parent = "/tmp"
    folder = os.path.join(parent, f"termbus-{os.urandom(6).hex()}")
    path = os.path.join(folder, "tty")
    os.mkdir(folder, 0o700)
    stack.callback(_remove, folder, path)
    listener = stack.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind(path)
    listener.listen()
    listener.setblocking(False)
    return listener


def _remove(folder: str, path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
    with suppress(OSError):
        os.rmdir(folder)


class Relay:
    def __init__(self, user: UserTerminal, listener: socket.socket) -> None:
        self.path: str = listener.getsockname()
        self.is_stdin = _is_controlling_terminal(0)
        self._user = user
        self._listener = listener
        self._runs: list[RunTerminal] = []
        self._reached = self._ended = False
        # Reentrant, since a second Ctrl+Z can interrupt the handler of the first.
        self._lock = threading.RLock()

    def was_reached(self) -> bool:
        with self._lock:
            return self._reached or (not self._ended and bool(select.select([self._listener], [], [], 0)[0]))

    @contextmanager
    def running(self) -> Iterator[None]:
        stop, stopped = socket.socketpair()
        thread = threading.Thread(target=self._serve, args=(stopped,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.close()
            thread.join()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        with self._lock:
            self._user.restore()
            yield
            self._apply_modes()
            for run in self._runs:
                run.resume()

    def _serve(self, stopped: socket.socket) -> None:
        # Signals are for the main thread. With SIGTTIN blocked, a read in the background fails and suspends nothing.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        pause = _LAST_POLL_SECONDS
        try:
            while stopped.fileno() not in self._wait(stopped.fileno(), pause):
                with self._lock:
                    self._accept()
                    self._show()
                    had_input = self._pass_on_input()
                pause = _FIRST_POLL_SECONDS if had_input else min(pause * 2, _LAST_POLL_SECONDS)
            with self._lock:
                self._accept()
                self._show()
        finally:
            with self._lock, stopped:
                self._ended = True
                self._user.restore()
                while self._runs:
                    self._runs.pop().close()

    def _wait(self, stopped: int, seconds: float) -> list[int]:
        watched = [stopped, self._listener.fileno(), *(it for run in self._runs for it in run.descriptors())]
        if not self._user.has_input():
            watched.append(self._user.descriptor)
        # On macOS, only `select` works with terminals.
        return select.select(watched, [], [], seconds)[0]

    def _accept(self) -> None:
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                return
            connection.settimeout(_RECEIVE_SECONDS)
            descriptors: list[int] = []
            with suppress(OSError):
                descriptors = socket.recv_fds(connection, 1, _MAX_DESCRIPTORS)[1]
            if len(descriptors) < 2:
                connection.close()
                continue
            connection.setblocking(False)
            self._reached = True
            self._runs.append(run := RunTerminal(connection, descriptors, self._user))
            with _closing_on_error(run):
                run.start()

    def _show(self) -> None:
        """Bring the user's terminal up to date with what the runs have done to theirs."""
        output, suspend = b"", False
        for run in self._runs:
            with _closing_on_error(run):
                suspend |= run.read_reports()
                run.follow_size()
                output += run.read_output()
        self._runs = sorted((run for run in self._runs if not run.closed), key=lambda run: -run.wrote_at)
        # The modes go first, so that echo is off by the time that a password prompt shows.
        self._apply_modes()
        self._user.write(output)
        if suspend:
            time.sleep(_LAST_OUTPUT_SECONDS)
            os.killpg(0, signal.SIGTSTP)

    def _apply_modes(self) -> None:
        with suppress(termios.error):
            self._user.apply(next(filter(None, (run.own_modes() for run in self._runs)), None))

    def _pass_on_input(self) -> bool:
        had_input = False
        interests: dict[RunTerminal, Interest] = {}
        has_keys = self._user.in_foreground() and self._user.has_input()
        for run in self._runs:
            with _closing_on_error(run):
                had_input |= run.pass_on_sent_input()
                if has_keys:
                    interests[run] = run.interest()
        if reader := max(interests, key=interests.__getitem__, default=None):
            with _closing_on_error(reader):
                if self._is_enough(interests[reader]) and (keys := self._user.read()) is not None:
                    reader.type(keys)
                    had_input = True
        self._runs = [run for run in self._runs if not run.closed]
        return had_input

    def _is_enough(self, interest: Interest) -> bool:
        """Whether a run with this interest should get the keys that are waiting."""
        if interest is Interest.IS_READING:
            return True
        # Lines that nobody reads go back to the shell. Spread over several runs, they would go back out of order.
        if interest is Interest.IS_STDIN and any(run.has_unread_input() for run in self._runs):
            return False
        return interest is not Interest.NONE and self._user.is_free()


@contextmanager
def _closing_on_error(run: RunTerminal) -> Iterator[None]:
    """A terminal can be taken away at any moment, by `vhangup`, or on macOS by the end of its session."""
    try:
        yield
    except (OSError, termios.error):
        run.close()


def _is_controlling_terminal(descriptor: int) -> bool:
    try:
        os.tcgetpgrp(descriptor)
    except OSError:
        return False
    return True
