"""A run's stdout as data: it ends only where the run succeeded, and so never looks like a shorter file."""

from termbus._library.link import stopped_if_abandoned
from termbus._library.output import OnOutput, check_whole
from termbus._library.reader import Reader
from termbus.results import Result
from termbus_contracts.config import KIB

# The cause of a failure is at the end of stderr.
_KEPT_STDERR_BYTES = 64 * KIB


class Tap:
    def __init__(self, reader: Reader, on_stderr: OnOutput | None) -> None:
        self.reader = reader
        self.stderr = b""
        self._on_stderr = on_stderr

    async def take(self) -> bytes:
        """Some of stdout, or nothing at its end."""
        link = self.reader.link
        async with stopped_if_abandoned(link):
            while chunk := await self.reader.next():
                if chunk.stream != "stderr":
                    return chunk.data
                self.stderr = (self.stderr + chunk.data)[-_KEPT_STDERR_BYTES:]
                if self._on_stderr:
                    self._on_stderr(chunk)
        await self.reader.aclose()
        check_whole(Result(link.run, stderr=self.stderr))
        return b""
