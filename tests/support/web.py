"""Clients of the gateway."""

from contextlib import asynccontextmanager

import aiohttp
import msgpack

from tests.support.waiting import DEADLINE


def session(stack, signed_in=True):
    headers = {"Authorization": f"Bearer {stack.token}"} if signed_in else {}
    return aiohttp.ClientSession(stack.url, headers=headers, connector=aiohttp.TCPConnector(limit=0))


async def read_until(socket, wanted):
    """All that a plain socket sends, up to and with `wanted`."""
    seen = b""
    while wanted not in seen:
        frame = await socket.receive(DEADLINE)
        assert frame.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY), (frame, seen[-300:])
        seen += frame.data.encode() if isinstance(frame.data, str) else frame.data
    return seen


class PageSocket:
    """Speaks to /api/ws about one run, as the page does."""

    def __init__(self, socket, run):
        self.socket = socket
        prefix = f"{'term' if run.kind == 'terminal' else 'task'}:{run.id}:"
        self.output_topic = prefix + ("data" if run.kind == "terminal" else "output")
        self.input_topic = prefix + "input"

    async def send(self, type, **fields):
        topic = self.input_topic if type == "input" else self.output_topic
        await self.socket.send_bytes(msgpack.packb({"type": type, "topic": topic} | fields))

    async def next(self, *types, ack=True):
        while True:
            message = msgpack.unpackb(await self.socket.receive_bytes(timeout=DEADLINE))
            if ack and "data" in message:
                await self.send("ack", view=message["view"], count=len(message["data"]))
            if message["type"] in types:
                return message


@asynccontextmanager
async def page_socket(http, run):
    async with http.ws_connect("api/ws", max_msg_size=0) as socket:
        yield PageSocket(socket, run)
