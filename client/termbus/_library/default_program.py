"""Opening a file or a web address in the system's default program, which outlives the caller."""

import os
import re
import shutil
import subprocess
import sys

from termbus._traits.run_limit import clear_run_limit
from termbus.options import Word
from termbus_contracts.errors import TermbusError
from termbus_contracts.runs import RUN_VARIABLES

# A scheme has two letters or more, which tells it from a drive.
_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://[^\x00]+|mailto:[^\x00]+")
# A launcher that fails does so at once. One that is still running after this long is running the program itself.
_LAUNCHER_WAIT_SECONDS = 1.5
# The shell waits for its stdin to close, so that its limit can be cleared first. Then it exits at once, which takes the
# launcher out of the caller's process tree. The subshell prints the launcher's exit code.
_RUN_AS_ORPHAN = 'read _; ("$@" >/dev/null 2>&1; echo $?) &'


def open_default(target: Word) -> None:
    name = os.fspath(target)
    if os.path.exists(name):
        name = os.path.abspath(name)
    elif not _ADDRESS.fullmatch(name):
        raise TermbusError("NOT_FOUND", f"{name!r} is neither a file nor an address such as https://example.com")
    _launch(name)


if sys.platform == "win32":

    def _launch(name: str) -> None:
        try:
            os.startfile(name)
        except OSError as error:
            raise TermbusError("UNAVAILABLE", f"{name!r} could not be opened: {error.strerror}") from None

else:

    def _launch(name: str) -> None:
        launcher = "open" if sys.platform == "darwin" else "xdg-open"
        if not shutil.which(launcher):
            raise TermbusError("UNAVAILABLE", f"`{launcher}` is not on PATH: install it, or open {name!r} yourself")
        # With a run's variables or its limit, it would count as part of that run and be stopped with it.
        variables = {key: value for key, value in os.environ.items() if key not in RUN_VARIABLES}
        with subprocess.Popen(
            ["/bin/sh", "-c", _RUN_AS_ORPHAN, "sh", launcher, name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=variables,
            start_new_session=True,
        ) as shell:
            clear_run_limit(shell.pid)
            try:
                code = shell.communicate(timeout=_LAUNCHER_WAIT_SECONDS)[0].decode().strip()
            except subprocess.TimeoutExpired:
                return
        if code != "0":
            cause = f"`{launcher}` exited with code {code}"
            raise TermbusError("UNAVAILABLE", f"{name!r} could not be opened ({cause}): set a default program for it")
