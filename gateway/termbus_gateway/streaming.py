"""What the sockets and the event streams share: they stay open through a proxy."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from aiohttp import WSCloseCode, web

from termbus_gateway.context import context_of

# Proxies commonly close a connection that has been silent for 60 s.
KEEP_ALIVE_SECONDS = 25.0
_CLOSE_SECONDS = 5.0


@asynccontextmanager
async def kept_open(stir: Callable[[], Awaitable[object]]) -> AsyncIterator[None]:
    """Call `stir` now and then. A peer that has gone ends the block quietly."""

    async def keep_stirring() -> None:
        with suppress(ConnectionError):
            while True:
                await asyncio.sleep(KEEP_ALIVE_SECONDS)
                await stir()

    stirring = asyncio.create_task(keep_stirring())
    try:
        yield
    except* ConnectionError:
        pass
    finally:
        stirring.cancel()


async def open_socket(request: web.Request) -> web.WebSocketResponse:
    # Compression costs fifteen times the rest of sending. aiohttp refuses a frame of exactly its limit.
    limit = context_of(request).config.limits.request_bytes + 1
    socket = web.WebSocketResponse(compress=False, max_msg_size=limit)
    await socket.prepare(request)
    return socket


async def close_socket(request: web.Request, socket: web.WebSocketResponse, code: WSCloseCode) -> None:
    try:
        async with asyncio.timeout(_CLOSE_SECONDS):
            await socket.close(code=code)
    except TimeoutError:
        # Closing waits for a stalled peer for ever.
        if request.transport:
            request.transport.abort()
