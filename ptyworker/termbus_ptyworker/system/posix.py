"""PTYs on Linux and macOS. ptyprocess spawns; its other methods sleep or block, so they are left alone."""

import errno
import json
import os
import shutil
import signal as signals
import sys
import termios
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

assert sys.platform != "win32"

from ptyprocess import PtyProcess

from termbus_ptyworker.system import elevated
from termbus_ptyworker.system.interface import InputMode, LineRules, Probe, Terminal
from termbus_ptyworker.system.nofile_limit import lowered_nofile_limit
from termbus_ptyworker.system.posix_probe import PosixProbe
from termbus_runtime.fd_store import Started
from termbus_runtime.files import write_private
from termbus_runtime.identity import process_identity
from termbus_runtime.run_mark import marking_children
from termbus_workercore.system.interface import BeforeExec, Child, Command, Process, Source
from termbus_workercore.system.posix.inheritance import Inheritance
from termbus_workercore.system.posix.interrupted_start import GATE, open_gate
from termbus_workercore.system.posix.process import OwnProcess
from termbus_workercore.system.posix.spawning import records_pipe
from termbus_workercore.system.posix.streams import DescriptorSink, DescriptorSource

# Makes a backspace in a line that the kernel edits erase a whole character. Python names it only from 3.13.
_IUTF8 = 0x4000
_IFLAG, _LFLAG, _CONTROL_CHARACTERS = 0, 3, 6
# The size of the kernel's buffer for a line, less one byte for its end.
_LINE_BYTES = 4095 if sys.platform == "linux" else 1023
_LINE_ENDS = (termios.VEOF, termios.VEOL, termios.VKILL, termios.VINTR, termios.VQUIT, termios.VSUSP)
_DISABLED_CHARACTER = b"\0" if sys.platform == "linux" else b"\xff"
_CANNOT_EXECUTE = 126

# The child does nothing between fork and exec that needs a lock of another thread's.
warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)


class _PosixTerminal:
    def __init__(self, process: Process, descriptors: dict[str, int]) -> None:
        self._master = descriptors["pty"]
        sources: dict[str, Source] = {name: DescriptorSource(name, fd) for name, fd in descriptors.items()}
        self.child = Child(process, sources, DescriptorSink(self._master, owned=False), descriptors)
        self.probe: Probe = PosixProbe(self._master, process.pid)

    def resize(self, cols: int, rows: int) -> None:
        with suppress(termios.error):
            termios.tcsetwinsize(self._master, (rows, cols))

    def signal_foreground(self, signal: str) -> None:
        group = 0
        with suppress(OSError):
            group = os.tcgetpgrp(self._master)
        if group <= 1:
            self.child.process.signal(signal)
            return
        with suppress(ProcessLookupError):
            os.killpg(group, signals.Signals[signal])

    def may_signal(self) -> bool:
        try:
            os.kill(self.child.process.pid, 0)
        except OSError as error:
            return error.errno != errno.EPERM
        return True

    def line_rules(self) -> LineRules | None:
        try:
            attributes = termios.tcgetattr(self._master)
        except termios.error:
            return None
        if not attributes[_LFLAG] & termios.ICANON:
            return None
        characters = attributes[_CONTROL_CHARACTERS]
        ends = b"".join(characters[index] for index in _LINE_ENDS).replace(_DISABLED_CHARACTER, b"")
        enter = b"\r" if attributes[_IFLAG] & termios.ICRNL else b""
        return LineRules(_LINE_BYTES, ends + enter, characters[termios.VERASE])

    def input_mode(self) -> InputMode:
        try:
            attributes = termios.tcgetattr(self._master)
        except termios.error:
            return InputMode.UNKNOWN
        echo = attributes[_LFLAG] & termios.ECHO
        if attributes[_LFLAG] & termios.ICANON:
            return InputMode.LINES if echo else InputMode.PASSWORD
        if not attributes[_CONTROL_CHARACTERS][termios.VMIN]:
            return InputMode.TIMED_KEYS
        # zsh's editor has the kernel swap the two line ends, and the others turn the translation off.
        translates_enter = attributes[_IFLAG] & (termios.ICRNL | termios.INLCR) == termios.ICRNL
        return InputMode.KEYS if echo or translates_enter else InputMode.EDITOR


def adopt_terminal(process: Process, descriptors: dict[str, int]) -> Terminal | None:
    return _PosixTerminal(process, descriptors) if "pty" in descriptors else None


def spawn_terminal(
    command: Command, cols: int, rows: int, elevate_through: Path | None, before_exec: BeforeExec
) -> Terminal:
    """To elevate it, give a private file through which its environment can pass."""
    inheritance = Inheritance(command)
    env = dict(command.env)

    def prepare() -> None:
        # End-of-file means that the worker has died, and has told nobody of this process.
        if not os.read(waiting, 1):
            os._exit(_CANNOT_EXECUTE)
        os.chdir(command.cwd)
        attributes = termios.tcgetattr(0)
        attributes[_IFLAG] |= _IUTF8
        termios.tcsetattr(0, termios.TCSANOW, attributes)
        if inheritance.umask >= 0:
            os.umask(inheritance.umask)
        if inheritance.preexec:
            inheritance.preexec()

    def on_fork(pid: int, master: int) -> None:
        before_exec(Started(pid, process_identity(pid) or ""), {"pty": master, "records": records, GATE: gate})
        open_gate(gate)

    with records_pipe(env) as (records, slot), _pipe() as (waiting, gate), ExitStack() as until_spawned:
        inherited = [slot, waiting, *inheritance.take_descriptors(env, slot, until_spawned)]
        argv = [command.program, *command.argv[1:]]
        if elevate_through:
            argv = _through_sudo(command._replace(env=env), records, elevate_through)
        with marking_children(command.uid):
            pid, master = _spawn(argv, env, prepare, (rows, cols), inherited, on_fork)
    inheritance.report()
    return _PosixTerminal(OwnProcess(command.uid, pid), {"pty": master, "records": records})


@contextmanager
def _pipe() -> Iterator[tuple[int, int]]:
    ends = os.pipe()
    try:
        yield ends
    finally:
        for end in ends:
            os.close(end)


def _through_sudo(command: Command, records: int, path: Path) -> list[str]:
    if (sudo := shutil.which("sudo")) is None:
        raise OSError(errno.EPERM, "`elevate` needs sudo, which is not installed")
    write_private(path, json.dumps(command.for_script() | {"records": f"/proc/{os.getpid()}/fd/{records}"}).encode())
    return [sudo, "--", sys.executable, "-I", "-S", elevated.__file__, str(path)]


def _spawn(
    argv: list[str],
    env: dict[str, str],
    prepare: Callable[[], None],
    size: tuple[int, int],
    inherited: list[int],
    on_fork: Callable[[int, int], None],
) -> tuple[int, int]:
    """The pid, and the master's descriptor."""
    if not os.access(argv[0], os.X_OK) or os.path.isdir(argv[0]):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    worker = os.getpid()
    forked: list[tuple[int, int]] = []

    def fork_done(pid: int, master: int) -> SimpleNamespace:
        """ptyprocess calls this in place of its constructor, after the fork and before it waits for the exec."""
        os.set_inheritable(master, False)
        forked.append((pid, master))
        on_fork(pid, master)
        return SimpleNamespace(setwinsize=lambda rows, cols: None)

    try:
        with lowered_nofile_limit(prepare) as preexec:
            PtyProcess.spawn.__func__(fork_done, argv, env=env, preexec_fn=preexec, dimensions=size, pass_fds=inherited)
    except BaseException as error:
        # Some of ptyprocess's errors are raised in the forked child, which would go on as a second worker.
        if os.getpid() != worker:
            os._exit(_CANNOT_EXECUTE)
        for pid, master in forked:
            os.kill(pid, signals.SIGKILL)
            os.close(master)
            os.waitpid(pid, 0)
        # It rebuilds the child's error as a bare OSError, and one from `prepare` even without its number.
        number = getattr(error, "errno", None) or errno.EIO
        raise OSError(number, os.strerror(number)) from None
    return forked[0]
