"""Runs its arguments on a hidden console. pywinpty needs one, and cannot allocate it on a Wine with no display."""

import os
import subprocess
import sys
import threading

# A process that a failed test left behind may hold the pipe for ever.
LAST_OUTPUT_SECONDS = 2


def relay(pipe):
    while data := pipe.read(65536):
        sys.stdout.buffer.write(data)
        sys.stdout.flush()


if __name__ == "__main__":
    child = subprocess.Popen(
        sys.argv[1:],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        creationflags=subprocess.CREATE_NO_WINDOW,
    )
    relaying = threading.Thread(target=relay, args=[child.stdout], daemon=True)
    relaying.start()
    code = child.wait()
    relaying.join(LAST_OUTPUT_SECONDS)
    os._exit(min(code, 255))
