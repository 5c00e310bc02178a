"""The `output` probe: a line of the run's log, without its escape sequences, matches a regular expression."""

import asyncio
import re
import threading
from collections import defaultdict
from typing import TYPE_CHECKING

from termbus_contracts.config import KIB
from termbus_contracts.escapes.stripping import COMMON, text_of
from termbus_contracts.escapes.tokenizer import Tokenizer
from termbus_contracts.events import Chunk
from termbus_runtime.patterns import compile_pattern
from termbus_workercore.live_run import LiveRun
from termbus_workercore.probes.prober import Prober
from termbus_workercore.run.quoting import quoted

if TYPE_CHECKING:
    import regex

# Removing the escape sequences from this much holds the GIL for a few milliseconds at most.
_READ_BYTES = 32 * KIB
# An unfinished line is searched again as it grows, so only its end is kept.
_LINE_BYTES = 64 * KIB
# A progress bar ends its lines with a carriage return alone.
_LINE_END = re.compile(rb"\r*\n|\r+")


class _Lines:
    """Splits one stream into lines of plain text, however it was cut into chunks."""

    def __init__(self) -> None:
        self._tokenizer = Tokenizer(COMMON)
        self._unfinished = b""

    def feed(self, data: bytes) -> list[str]:
        """The lines that `data` adds to, including an unfinished last one. Empty lines are left out."""
        lines = _LINE_END.split(self._unfinished + b"".join(map(text_of, self._tokenizer.feed(data))))
        self._unfinished = lines[-1][-_LINE_BYTES:]
        return [line.decode(errors="replace") for line in lines if line]


class OutputProber(Prober):
    def __init__(self, run: LiveRun, pattern: str, pattern_seconds: float) -> None:
        super().__init__(run, f"output {quoted(pattern)}")
        self._pattern = pattern
        self._pattern_seconds = pattern_seconds
        self._streams: defaultdict[str, _Lines] = defaultdict(_Lines)
        self._last_line: str | None = None
        self._abandoned = threading.Event()

    async def wait(self) -> bool:
        grew = asyncio.Event()

        def on_output(chunk: Chunk) -> None:
            grew.set()

        self.run.io.output.listeners.append(on_output)
        try:
            return await self._follow_log(await asyncio.to_thread(compile_pattern, self._pattern), grew)
        except TimeoutError:
            limit = f"{self._pattern_seconds:g} s (limits.pattern_seconds)"
            self.not_yet(f"the pattern took more than {limit} on one line. Make it simpler")
            return False
        finally:
            self._abandoned.set()
            self.run.io.output.listeners.remove(on_output)

    async def _follow_log(self, pattern: "regex.Pattern[str]", grew: asyncio.Event) -> bool:
        offset = 0
        while True:
            grew.clear()
            if (output := self.run.files.log.read(offset, _READ_BYTES)).truncated:
                # What comes before a gap and what comes after it are not one line.
                self._streams.clear()
            if await asyncio.to_thread(self._search, pattern, output.chunks):
                return True
            line = self._last_line
            self.last_result = f"no line matched, and the last was {quoted(line)}" if line else "it has printed nothing"
            if (offset := output.next) >= output.end:
                self.has_tried.set()
                await grew.wait()

    def _search(self, pattern: "regex.Pattern[str]", chunks: list[Chunk]) -> bool:
        for chunk in chunks:
            for line in self._streams[chunk.stream].feed(chunk.data):
                if self._abandoned.is_set():
                    return False
                if pattern.search(line, timeout=self._pattern_seconds, concurrent=True):
                    return True
                self._last_line = line
        return False
