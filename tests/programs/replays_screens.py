"""Stands in for a coding agent: draws the next of the screens in a JSON file at each Enter, and polls in between."""

import json
import os
import select
import sys
import time
import tty

tty.setraw(0)
with open(sys.argv[1], encoding="utf-8") as file:
    screens = json.load(file)
for title, text in screens:
    os.write(1, f"\x1b]0;{title}\a\x1b[H\x1b[2J{text}".replace("\n", "\r\n").encode())
    while not select.select([0], [], [], 0.03)[0] or os.read(0, 100) != b"\r":
        # Like a spinner, this never lets the output go quiet.
        os.write(1, b"\x1b[m")
    # The real ones take a moment to react, and go on drawing meanwhile.
    for _ in range(15):
        os.write(1, b"\x1b[m")
        time.sleep(0.03)
