"""A whole termbus, in a home of its own, started as a user starts it."""

import json
import os
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

from termbus._bus.bus import Bus
from termbus._bus.follower import Follower
from termbus._bus.home import Home
from termbus_contracts.events import Chunk
from termbus_contracts.operations.catalog import Get, Wait
from termbus_contracts.operations.output import Expect, Read
from termbus_contracts.operations.process import Input
from termbus_contracts.runs import RunSpec
from termbus_runtime.service_info import find_service, find_services
from tests.support.waiting import DEADLINE, until

TERMBUS = str(Path(sys.executable).with_name("termbus"))
PROGRAMS = Path(__file__).parent.parent / "programs"


def program(name, *args):
    """The argv of one of the small programs in tests/programs."""
    return [sys.executable, "-I", "-S", str(PROGRAMS / f"{name}.py"), *map(str, args)]


def alive(pid):
    # psutil would take None for this process.
    assert pid, "the run's pid has not been reported yet: `Stack.pid` waits for it"
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def descendant(pid, name):
    """The process of this name below `pid`, or None. Others there, such as a prompt's, may end at this very moment."""
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.name() == name:
                return process
    return None


class Stack:
    def __init__(self, folder, termbus=TERMBUS):
        self.termbus = termbus
        self.home = folder / "home"
        self.root = folder / "work"
        self.user_home = folder / "user"
        for path in (self.home, self.root, self.user_home):
            path.mkdir()
        (self.user_home / ".bashrc").write_text("PS1='$ '\n")
        # Everything that this stack starts inherits STACK_MARK, which tells its processes from those of other tests.
        self.mark = uuid.uuid4().hex
        self.env = os.environ | {
            "TERMBUS_HOME": str(self.home),
            "HOME": str(self.user_home),
            "SHELL": "/bin/bash",
            "STACK_MARK": self.mark,
        }
        self._bus = None

    def configure(self, toml):
        (self.home / "config.toml").write_text(toml)

    def cli(self, *args, check=True, text=True, **options):
        options = {"env": self.env, "cwd": self.root, "timeout": 2 * DEADLINE} | options
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run([self.termbus, *map(str, args)], capture_output=True, text=text, **options)
        assert not check or done.returncode == 0, f"termbus {args} gave {done.returncode}: {done.stderr}"
        return done

    def up(self, *args):
        self.cli("up", "--background", "--no-browser", "--port", "0", "--root", self.root, *args)
        return self

    def down(self):
        self._close_bus()
        self.cli("down")

    @property
    def connection(self):
        return json.loads((self.home / "connection.json").read_text())

    @property
    def url(self):
        return self.connection["url"]

    @property
    def token(self):
        return self.connection["token"]

    @property
    def bus(self):
        self._bus = self._bus or Bus(Home.find(self.home))
        return self._bus

    def call(self, request, **options):
        return self.bus.call(request, **options)

    def start(self, *argv, **fields):
        """Start a run in the workspace's root."""
        if "workspace" not in fields:
            fields.setdefault("cwd", str(self.root))
        return self.call(RunSpec(argv=list(argv), **fields))

    def shell(self, **fields):
        """A terminal whose shell has shown its prompt."""
        run = self.start(kind="terminal", **fields)
        self.expect(run, "$ ")
        return run

    def get(self, run):
        return self.call(Get(run.id))

    def pid(self, id):
        """A process can print, or write a file, before the broker has its worker's report of the start."""
        return until(lambda: self.call(Get(id)).pid, f"the pid of run {id}")

    def wait(self, run, timeout=DEADLINE):
        return self.call(Wait(run.id, timeout=timeout))

    def type(self, run, text):
        """Numbered, as the library's input is, so that it is tried again while a worker is out of reach."""
        return self.call(Input(run.id, text.encode(), writer=uuid.uuid4().hex, seq=0))

    def expect(self, run, text, since=None):
        return self.call(Expect(run.id, text=text, since=since, timeout=DEADLINE))

    def output(self, run, stream=None):
        """What the log holds now."""
        parts, offset = [], 0
        while (page := self.call(Read(run.id, offset))).next > offset:
            parts += [chunk.data for chunk in page.chunks if stream in (None, chunk.stream)]
            offset = page.next
        return b"".join(parts)

    def follow(self, run):
        """All of the output, and the ended run."""
        with Follower(self.bus, run) as follower:
            return b"".join(item.data for item in follower if isinstance(item, Chunk)), follower.state.run

    def files_holding(self, data):
        """Those in the home, whose services may delete any file or folder during the search."""
        found = []
        for folder, _, names in os.walk(self.home):
            for path in (Path(folder, name) for name in names):
                with suppress(FileNotFoundError):
                    if path.is_file() and data in path.read_bytes():
                        found.append(path)
        return found

    def service(self, name):
        """The info of a service that is ready: supervisor, broker, gateway, ptyworker-1 or taskworker-1."""
        home = Home.find(self.home)
        return until(lambda: (info := find_service(home, name)) and info.ready and info, f"{name} to be ready")

    def crash(self, name, replaced=True):
        """`kill -9` a service, and wait until it is gone or, with `replaced`, until its successor is ready."""
        pid = self.service(name).pid
        os.kill(pid, signal.SIGKILL)
        until(lambda: not alive(pid), f"{name} to die")
        if replaced:
            self.service(name)

    def processes(self):
        """Every process that this stack started, aside from termbus's own."""
        own = {process.pid for process in self.own_processes()}
        return [process for process in self._marked() if process.pid not in own]

    def own_processes(self):
        """The services, and the supervisor's fork server."""
        found = [self.fork_server()]
        for info in find_services(Home.find(self.home)):
            with suppress(psutil.NoSuchProcess):
                found.append(psutil.Process(info.pid))
        return list(filter(None, found))

    def fork_server(self):
        """None if the supervisor has none."""
        supervisor = find_service(Home.find(self.home), "supervisor")
        with suppress(psutil.Error):
            for child in psutil.Process(supervisor.pid).children() if supervisor else ():
                with suppress(psutil.Error):
                    if "termbus_runtime.fork_server" in child.cmdline():
                        return child
        return None

    def commands(self):
        """The argv of each of those processes, any of which may end at this very moment."""
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                found.append(process.cmdline())
        return found

    def close(self):
        """Take the stack down, and fail if that leaves a process behind or a service has logged a bug."""
        try:
            self.down()
            until(lambda: not self._marked(), "every process to be gone", timeout=10)
        finally:
            for process in self._marked():
                print("left behind:", process)
                with suppress(psutil.Error):
                    process.kill()
        logs = "".join(path.read_text(errors="replace") for path in sorted(self.home.glob("logs/*")))
        assert "Traceback" not in logs, logs

    def _marked(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("STACK_MARK") == self.mark and alive(process.pid):
                    found.append(process)
        return found

    def _close_bus(self):
        if self._bus:
            self._bus.close()
            self._bus = None
