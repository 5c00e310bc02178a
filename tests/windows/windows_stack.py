"""The tests' termbus, on Windows."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from termbus_contracts.operations.output import GetScreen
from tests.support.stack import Stack, alive
from tests.support.waiting import DEADLINE, until

# Not a venv's python.exe, which would be one more process, with a job of its own.
PYTHON = sys._base_executable
LOG_BYTES = 16 << 20
PROGRAMS = Path(__file__).parent / "programs"
SLEEP = "import time; print('ready', flush=True); time.sleep(600)"


def python(code, *args):
    return [PYTHON, "-S", "-c", code, *map(str, args)]


def program(name, *args):
    return [PYTHON, "-S", str(PROGRAMS / f"{name}.py"), *map(str, args)]


class WindowsStack(Stack):
    def __init__(self, folder):
        super().__init__(folder)
        self.env |= {"Mixed_Case": "inherited", "DEPLOY_TOKEN": "secret"}
        self.configure(f"[limits]\ntask_log_bytes = {LOG_BYTES}\n")

    def cli(self, *args, check=True, input=b""):
        command = [sys.executable, "-m", "termbus_cli", *map(str, args)]
        done = subprocess.run(
            command, input=input, capture_output=True, env=self.env, cwd=self.root, timeout=4 * DEADLINE
        )
        assert not check or done.returncode == 0, f"termbus {args} gave {done.returncode}: {done.stderr}"
        return done

    def said(self, *argv, **fields):
        """The stdout of a run that succeeds."""
        run = self.wait(self.start(*argv, **fields))
        assert run.status == "succeeded", (run.message, self.output(run))
        return self.output(run, "stdout").decode().replace("\r\n", "\n").strip()

    def shows(self, run, text):
        """Wait for text on the screen. A console redraws its output, so the bytes may never hold it in one piece."""
        return until(lambda: text in (screen := self.call(GetScreen(run.id)).text) and screen, f"{text!r} to show")

    def crash(self, name):
        pid = self.service(name).pid
        psutil.Process(pid).kill()
        until(lambda: not alive(pid), f"{name} to die")
        self.service(name)

    def _marked(self):
        # Wine's desktop is started by the first process that needs one, and inherits its mark.
        found = []
        for process in super()._marked():
            with suppress(psutil.Error):
                if process.name() != "explorer.exe":
                    found.append(process)
        return found
