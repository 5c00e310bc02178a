"""Starts one child of every kind that a careless stop leaves behind, and says when they are all there."""

import os
import signal
import time


def child(*steps):
    ready, tell = os.pipe()
    if os.fork() == 0:
        for step in steps:
            step()
        os.write(tell, b"!")
        time.sleep(600)
        os._exit(0)
    os.read(ready, 1)


def orphan_self():
    parent = os.getpid()
    if os.fork():
        os._exit(0)
    while os.getppid() == parent:
        time.sleep(0.001)


def ignore_all():
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)


child()
child(os.setsid)
child(os.setsid, orphan_self)
child(ignore_all)
print("all there", flush=True)
time.sleep(600)
