"""Passing open descriptors of the caller's to a run, by a Unix socket that its worker connects to as it starts it."""

import json
import os
import shutil
import socket
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from termbus_contracts.errors import TermbusError
from termbus_contracts.traits import MAX_PASSED_DESCRIPTORS

assert sys.platform != "win32"

# A Unix socket's path holds about 100 bytes.
_MAX_TEMPORARY_FOLDER = 70


class DescriptorOffer:
    """Holds copies of the descriptors until one worker has taken them, so the caller may close its own."""

    path: str

    def __init__(self, numbers: Sequence[int], fallback: Path) -> None:
        """The socket goes in the `fallback` folder if no temporary one will do."""
        if len(numbers) > MAX_PASSED_DESCRIPTORS or not all(isinstance(it, int) and it > 2 for it in numbers):
            raise TermbusError("INVALID", f"`pass_fds` is a list of up to {MAX_PASSED_DESCRIPTORS} descriptors above 2")
        self._withdrawn = False
        try:
            self._listen(sorted(set(numbers)), fallback)
        except (OSError, OverflowError) as error:
            raise TermbusError("INVALID", f"the descriptors {list(numbers)} cannot be passed: {error}") from None

    def withdraw(self) -> None:
        self._withdrawn = True
        # Closing a socket does not wake a thread that is in `accept`.
        with suppress(OSError), socket.socket(socket.AF_UNIX) as waker:
            waker.connect(self.path)
        self._remove_socket()

    def _listen(self, numbers: list[int], fallback: Path) -> None:
        # All are checked before any is copied, since a copy could take the number of one that is closed.
        for number in numbers:
            os.fstat(number)
        with ExitStack() as held:
            copies = []
            for number in numbers:
                copies.append(os.dup(number))
                held.callback(os.close, copies[-1])
            folder = _socket_folder(fallback)
            self.path = os.path.join(folder, "descriptors")
            held.callback(self._remove_socket)
            # The umask may have taken the owner's rights too.
            os.chmod(folder, 0o700)
            listener = held.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(self.path)
            os.chmod(self.path, 0o600)
            listener.listen()
            arguments = (held.pop_all(), listener, numbers, copies)
        threading.Thread(target=self._serve, args=arguments, daemon=True).start()

    def _serve(self, held: ExitStack, listener: socket.socket, numbers: list[int], copies: list[int]) -> None:
        with held, suppress(OSError), listener.accept()[0] as worker:
            if not self._withdrawn:
                socket.send_fds(worker, [json.dumps(numbers).encode()], copies)

    def _remove_socket(self) -> None:
        shutil.rmtree(os.path.dirname(self.path), ignore_errors=True)


def _socket_folder(fallback: Path) -> str:
    """Not in `tempfile`'s own choice, which it makes by writing a file: `ulimit -f 0` forbids that."""
    for parent in (os.environ.get("TMPDIR", ""), "/tmp"):
        if os.path.isabs(parent) and len(os.fsencode(parent)) <= _MAX_TEMPORARY_FOLDER:
            with suppress(OSError):
                return tempfile.mkdtemp(prefix="termbus-", dir=parent)
    return tempfile.mkdtemp(dir=fallback)
