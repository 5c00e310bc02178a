"""Prints each of SIGINT and SIGTERM with the time that it came, and goes on."""

import os
import signal
import time

for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda got, _: os.write(1, f"{signal.Signals(got).name} at {time.time()}\n".encode()))
os.write(1, b"ready\n")
while True:
    signal.pause()
