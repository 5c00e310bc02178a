"""Killing a worker at an exact step of its work, which a signal from outside hits only by luck.

A `sitecustomize` wraps the named functions in each worker. A worker that reaches the step named in the file `armed`
deletes that file, and sends itself SIGKILL.
"""

from tests.support.waiting import until

_SITECUSTOMIZE = """
import functools, os, pathlib, pkgutil, signal, sys

def die_if_armed(step):
    armed = pathlib.Path({armed!r})
    if os.getpid() == worker and armed.exists() and armed.read_text() == step:
        armed.unlink()
        os.kill(worker, signal.SIGKILL)

def note_worker(event, arguments):
    global worker
    if event == "cpython.run_module" and arguments[0].endswith("worker"):
        worker = os.getpid()

def wrap(name):
    parent, _, attribute = name.rpartition(".")
    owner = pkgutil.resolve_name(parent)
    function = getattr(owner, attribute)

    @functools.wraps(function)
    def wrapped(*args, **options):
        die_if_armed("before " + name)
        result = function(*args, **options)
        die_if_armed("after " + name)
        return result

    setattr(owner, attribute, wrapped)

if any(word.endswith(("worker", "fork_server")) for word in sys.orig_argv):
    worker = None
    sys.addaudithook(note_worker)
    for name in {names!r}:
        wrap(name)
"""


class CrashPoints:
    def __init__(self, cold_stack, steps):
        """Each step is `before` or `after`, and then a function's dotted name."""
        folder = cold_stack.home.parent
        self._armed = folder / "armed"
        names = sorted({step.split()[1] for step in steps})
        (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE.format(armed=str(self._armed), names=names))
        cold_stack.env["PYTHONPATH"] = str(folder)

    def arm(self, step):
        self._armed.write_text(step)

    def wait_for_crash(self):
        until(lambda: not self._armed.exists(), "the worker to reach the armed step")
