"""The search process. It works in a second thread, so that it notices at once when its worker has gone."""

import os
import signal
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from termbus_contracts import wire
from termbus_contracts.errors import TermbusError
from termbus_workercore.search.log_search import LogSearch
from termbus_workercore.search.messages import Job, receive, send


def _answer(message: bytes) -> None:
    try:
        job = wire.unpack(message, Job)
        try:
            reply = wire.pack_result(LogSearch(job.request, Path(job.folder), job.pattern_seconds).run(), None)
        except TermbusError as error:
            reply = wire.pack_error(error, None)
        send(sys.stdout.buffer, reply)
    except BrokenPipeError:
        pass
    except BaseException:
        # The worker would wait for ever for a reply.
        traceback.print_exc()
        os._exit(1)


def main() -> None:
    # Ctrl+C at a worker that runs in the foreground is for the worker.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    thread = ThreadPoolExecutor(1)
    while message := receive(sys.stdin.buffer):
        thread.submit(_answer, message)
    os._exit(0)


if __name__ == "__main__":
    main()
