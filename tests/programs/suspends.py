"""Suspends itself at Ctrl+Z or at a line's end, as editors and agents do: `suspends.py SIGNAL self|group`.

It gives up the terminal, signals, and takes the terminal back only once it has had SIGCONT.
"""

import os
import signal
import sys
import termios
import time
import tty

continued = []
signal.signal(signal.SIGCONT, lambda *_: continued.append(True))
cooked = termios.tcgetattr(0)
tty.setraw(0, termios.TCSANOW)
os.write(1, b"ready ")
while key := os.read(0, 1):
    if key not in b"\x1a\r":
        os.write(1, b"got " + key)
        continue
    continued.clear()
    termios.tcsetattr(0, termios.TCSANOW, cooked)
    os.write(1, b"suspended ")
    os.kill(os.getpid() if sys.argv[2] == "self" else 0, signal.Signals[sys.argv[1]])
    while not continued:
        time.sleep(0.01)
    tty.setraw(0, termios.TCSANOW)
    os.write(1, b"resumed ")
