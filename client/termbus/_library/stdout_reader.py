"""A run's stdout, for Stream and AsyncStream.

It reaches end-of-file only if the run succeeded, so the output of a failed run is never mistaken for a whole file.
"""

import termbus
from termbus._library.run_control import interrupt_on_error
from termbus._library.run_output import OnOutput, check_complete
from termbus._library.sole_reader import SoleReader
from termbus_contracts.config import KIB

# The cause of a failure is at the end of stderr.
_KEPT_STDERR_BYTES = 64 * KIB


class StdoutReader:
    def __init__(self, reader: SoleReader, on_stderr: OnOutput | None) -> None:
        self.tracked = reader.tracked
        self.stderr = b""
        self._reader = reader
        self._on_stderr = on_stderr

    async def read(self) -> bytes:
        """Some of stdout, or nothing at its end."""
        async with interrupt_on_error(self.tracked):
            while chunk := await self._reader.next():
                if chunk.stream != "stderr":
                    return chunk.data
                self.stderr = (self.stderr + chunk.data)[-_KEPT_STDERR_BYTES:]
                if self._on_stderr:
                    self._on_stderr(chunk)
        await self.aclose()
        check_complete(termbus.Result(self.tracked.run, stderr=self.stderr))
        return b""

    async def aclose(self) -> None:
        await self._reader.aclose()
