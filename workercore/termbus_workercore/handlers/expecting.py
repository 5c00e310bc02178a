"""The request that waits for a run to print something, or to go quiet."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.events import Chunk
from termbus_contracts.operations.output import Expect, Seen
from termbus_runtime.patterns import compile_pattern
from termbus_workercore.handlers.request_context import HANDLERS, RequestContext
from termbus_workercore.io.matching import Matcher, PatternMatcher
from termbus_workercore.live_run import LiveRun

# Searching this much takes up to about 10 ms. One such search is done at each turn of the loop, however many wait.
_SEARCH_BYTES = 32 << 10
_search_turn = asyncio.Lock()
# Even with a `timeout` of 0, and however long its turns take to come.
_ALWAYS_SEARCHED_BYTES = 256 << 10

Search = Callable[[Chunk, bool], Awaitable[Seen | None]]
"""Searches the next chunk of one stream. It is also told whether the log has more already."""


@HANDLERS.register(Expect)
async def expect(context: RequestContext, request: Expect) -> Seen:
    if [request.text, request.regex, request.idle].count(None) != 2:
        raise TermbusError("INVALID", "expect takes either `text` or `idle`, or else `regex`")
    wanted = repr(request.text) if request.text else f"a match of {request.regex!r}"
    deadline = asyncio.get_running_loop().time() + request.timeout
    try:
        with _on_output_or_end(context.running) as changed:
            if request.idle is None:
                return await _await_text(context, request, wanted, changed, deadline)
            async with asyncio.timeout_at(deadline):
                return await _await_quiet(context, request.idle, changed)
    except TimeoutError:
        what = f"print {wanted}" if request.idle is None else f"stay quiet for {request.idle:g} s"
        raise TermbusError("TIMEOUT", f"run {request.id} did not {what} within {request.timeout:g} s") from None


def _text_search(text: str) -> Search:
    matcher = Matcher(text)

    async def search(chunk: Chunk, more: bool) -> Seen | None:
        async with _search_turn:
            await asyncio.sleep(0)
            found = matcher.feed(chunk.data)
        return None if found is None else Seen(chunk.offset + found)

    return search


def _pattern_search(matcher: PatternMatcher, seconds: float) -> Search:
    async def search(chunk: Chunk, more: bool) -> Seen | None:
        try:
            found = await asyncio.to_thread(matcher.feed, chunk.data, more)
        except TimeoutError:
            cause = f"the pattern took more than {seconds:g} s (limits.pattern_seconds)"
            raise TermbusError("INVALID", f"{cause}: make it simpler") from None
        if found is None or (match := matcher.match) is None:
            return None
        return Seen(chunk.offset + found, printable(match[0]), [it and printable(it) for it in match.groups()])

    return search


async def _searches(context: RequestContext, request: Expect) -> defaultdict[str, Search]:
    """By stream."""
    if text := request.text:
        return defaultdict(lambda: _text_search(text))
    seconds = context.worker.config.limits.pattern_seconds
    pattern = await asyncio.to_thread(compile_pattern, request.regex or "", multiline=True)
    return defaultdict(lambda: _pattern_search(PatternMatcher(pattern, seconds), seconds))


async def _await_text(
    context: RequestContext, request: Expect, wanted: str, changed: asyncio.Event, deadline: float
) -> Seen:
    run, files = context.summary, context.files
    offset = first = files.last_input if request.since is None else request.since
    searches = await _searches(context, request)
    missed = False
    while True:
        changed.clear()
        ended = not context.running
        if (output := files.log.read(offset, _SEARCH_BYTES)).truncated:
            # What comes before a gap and what comes after it must not match as one text.
            missed = True
            searches.clear()
        for chunk in output.chunks:
            if seen := await searches[chunk.stream](chunk, chunk.end == output.next < output.end):
                return seen
        offset = max(offset, output.next)
        if offset >= output.end and ended:
            doubt = ", unless in output that is no longer in its log" if missed else ""
            raise TermbusError("CONFLICT", f"run {run.id} ended without printing {wanted}{doubt}")
        if offset >= output.end:
            async with asyncio.timeout_at(deadline):
                await changed.wait()
        if offset - first >= _ALWAYS_SEARCHED_BYTES and asyncio.get_running_loop().time() > deadline:
            raise TimeoutError


async def _await_quiet(context: RequestContext, seconds: float, changed: asyncio.Event) -> Seen:
    log = context.files.log
    while context.running:
        changed.clear()
        try:
            await asyncio.wait_for(changed.wait(), seconds)
        except TimeoutError:
            break
    return Seen(log.end)


@contextmanager
def _on_output_or_end(live: LiveRun | None) -> Iterator[asyncio.Event]:
    """An event that is set by each piece of output, and by the run's end."""
    changed = asyncio.Event()

    def wake(_: Chunk | asyncio.Future[None]) -> None:
        changed.set()

    if live is None:
        yield changed
        return
    live.io.output.listeners.append(wake)
    live.ended.add_done_callback(wake)
    try:
        yield changed
    finally:
        live.io.output.listeners.remove(wake)
        live.ended.remove_done_callback(wake)
