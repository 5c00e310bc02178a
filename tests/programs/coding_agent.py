"""Reads keys as coding agents do: an Enter that comes with other keys, or within 120 ms of them, adds a line.

It starts reading once the file `go` exists.
"""

import os
import time
import tty

tty.setcbreak(0)
print("ready", flush=True)
while not os.path.exists("go"):
    time.sleep(0.01)
draft, last_key_at = b"", 0.0
while keys := os.read(0, 1024):
    if keys in (b"\r", b"\n") and time.monotonic() - last_key_at > 0.12:
        print(f"submitted {len(draft)} {draft[-20:].decode()!r}", flush=True)
        draft = b""
    else:
        draft, last_key_at = draft + keys, time.monotonic()
