"""Starts a child as a worker does, with the signals in its arguments ignored, and prints what that took and left."""

import asyncio
import os
import signal
import sys
from pathlib import Path

from termbus_contracts.traits import Traits
from termbus_workercore import system
from termbus_workercore.system.interface import Command


def ignored(pid):
    return Path(f"/proc/{pid}/status").read_text().partition("SigIgn:")[2].split()[0].lstrip("0") or "0"


async def main():
    system.prepare_to_spawn()
    hangup, forks = asyncio.Event(), []
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hangup.set)
    os.register_at_fork(before=lambda: forks.append(True))
    command = Command("uid", "/bin/cat", ["cat"], "/", {}, Traits(ignored_signals=sys.argv[1:]))
    child = system.spawn_pipes(command, stdin=True)
    print(f"forks {len(forks)}, the child ignores {ignored(child.process.pid)}, the worker {ignored('self')}")
    child.sink.close()
    await child.process.wait()
    signal.raise_signal(signal.SIGHUP)
    await hangup.wait()


asyncio.run(main())
