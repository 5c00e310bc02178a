"""On PYTHONPATH, this holds a Python process at a moment that a test has named. See tests/support/pauses.py."""

import atexit
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

FOLDER = Path(os.environ["STACK_PAUSES"])


def pause(moment):
    request = FOLDER / moment
    with suppress(FileNotFoundError):
        if request.read_text() in " ".join(sys.orig_argv):
            (reached := FOLDER / f"{moment}.reached").touch()
            while request.exists():
                time.sleep(0.01)
            reached.unlink()


MOMENTS = {"cpython.run_module": "start", "os.exec": "os.exec", "os.kill": "os.kill"}
atexit.register(pause, "exit")
sys.addaudithook(lambda event, _: event in MOMENTS and pause(MOMENTS[event]))
