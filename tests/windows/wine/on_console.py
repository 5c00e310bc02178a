"""`on_console.py FILE ARGV...` runs a program on a hidden console, and writes its exit code to the file.

pywinpty needs a console, and cannot allocate one on a Wine with no display.
"""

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
        sys.argv[2:],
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
    with open(sys.argv[1], "w") as file:
        file.write(str(min(code, 255)))
    os._exit(0)
