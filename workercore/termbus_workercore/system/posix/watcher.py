"""The parent of a detached run, which stores its exit code when no service is there to. It runs as a bare script.

It reads what to start as JSON on stdin, and answers with one line: the pid, or a negative errno. Before that, it
writes a line to stderr for each trait that it could not set.
"""

import contextlib
import json
import os
import resource
import subprocess
import sys

assert sys.platform != "win32"

_RECORDS_FD = 3
_RLIMIT_LOCKS = 10


def main() -> None:
    request = json.load(sys.stdin)
    changes = None
    if request.get("traits"):
        sys.path.append(request["library"])
        from termbus._traits.changes import TraitChanges

        changes = TraitChanges(request["traits"])

    def prepare() -> None:
        _set_mark(request.get("mark"))
        if changes:
            changes.apply()

    try:
        # The lowest free descriptor, and sh cannot redirect to one above 9.
        os.dup2(_create(request["records"]), _RECORDS_FD)
        records = os.fstat(_RECORDS_FD)
        named = {"TERMBUS_RECORDS_FD": str(_RECORDS_FD), "TERMBUS_RECORDS_ID": f"{records.st_dev}:{records.st_ino}"}
        child = subprocess.Popen(
            request["argv"],
            executable=request["program"],
            cwd=request["cwd"],
            env=request["env"] | named,
            stdin=subprocess.DEVNULL,
            stdout=_create(request["stdout"]),
            stderr=_create(request["stderr"]),
            pass_fds=[_RECORDS_FD],
            start_new_session=True,
            umask=request.get("umask", -1),
            preexec_fn=prepare,
        )
    except OSError as error:
        _answer(-(error.errno or 1))
        return
    if changes:
        with contextlib.suppress(OSError):
            os.write(2, "\n".join(changes.warnings()).encode())
    _answer(child.pid)
    with open(_create(request["exit_file"]), "w") as file:
        if sys.platform == "linux":
            # Stored before it is reaped, so that whoever finds it gone also finds its code.
            info = os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
            assert info is not None
            file.write(str(info.si_status if info.si_code == os.CLD_EXITED else -info.si_status))
        else:
            file.write(str(child.wait()))
    child.wait()


def _answer(number: int) -> None:
    """In one write, since it is read in one. With nobody left to read it, the exit code must still be stored."""
    with contextlib.suppress(OSError):
        os.write(1, b"%d\n" % number)


def _set_mark(mark: int | None) -> None:
    """termbus_runtime/run_mark.py describes it."""
    if mark:
        resource.setrlimit(_RLIMIT_LOCKS, (mark, resource.RLIM_INFINITY))


def _create(path: str) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)


if __name__ == "__main__":
    main()
