"""The process that searches a worker's logs, as the worker sees it.

A thread would share the GIL with the loop that serves keystrokes. The process has a low priority, is started at the
first request, and is ended once none has come for a while. It also exits when its stdin closes, so it never outlives a
worker that is killed.
"""

import asyncio
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from termbus_contracts import wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.log_search import SearchLogs, SearchResult
from termbus_workercore import system
from termbus_workercore.search.messages import Job, receive, send

# Long enough for a client to ask for the next page, or for a person to try another pattern.
_IDLE_SECONDS = 10.0


class SearchProcess:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = asyncio.Lock()
        self._idle_timer: asyncio.TimerHandle | None = None

    async def search(self, request: SearchLogs, folder: Path, pattern_seconds: float) -> SearchResult:
        async with self._turn:
            process = self._running()
            try:
                job = wire.pack(Job(request, str(folder), pattern_seconds))
                if (reply := await asyncio.to_thread(_exchange, process, job)) is None:
                    raise TermbusError("INTERNAL", "the process that searches logs has died: see its worker's log")
            except BaseException:
                self._end()
                raise
            self._idle_timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._end)
        result: SearchResult = wire.result_of(wire.unpack(reply, wire.Reply), SearchResult)
        return result

    def _running(self) -> "subprocess.Popen[bytes]":
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._process and self._process.poll() is not None:
            self._end()
        # This is done on the loop's thread, since another could start it while the worker bears a new run's mark.
        self._process = self._process or system.spawn_low_priority([sys.executable, "-P", "-m", __package__])
        return self._process

    def _end(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            threading.Thread(target=_reap, args=(process,), daemon=True).start()


def _exchange(process: "subprocess.Popen[bytes]", job: bytes) -> bytes | None:
    assert process.stdin
    assert process.stdout
    try:
        send(process.stdin, job)
        return receive(process.stdout)
    except (OSError, ValueError):
        return None


def _reap(process: "subprocess.Popen[bytes]") -> None:
    process.wait()
    # Closing flushes what the process had not read.
    with suppress(OSError), process:
        pass
