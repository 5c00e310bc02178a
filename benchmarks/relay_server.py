"""A shell behind a WebSocket, through three bare processes and ZeroMQ: relay_server.py PORT FOLDER ARGV...

It is the floor for an echo in termbus's shape. Each connection gets a new shell, and an empty message asks for that.
"""

import asyncio
import multiprocessing
import os
import sys
from contextlib import suppress

import uvloop
import zmq
from aiohttp import web
from ptyprocess import PtyProcess

from termbus._bus.channel import Channel

PORT, FOLDER, *SHELL = sys.argv[1:]
_POLL_MS = 1000


def pair(name: str, *, bind: bool) -> zmq.Socket[bytes]:
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.PAIR)
    (socket.bind if bind else socket.connect)(f"ipc://{FOLDER}/{name}")
    return socket


def broker(parent: int) -> None:
    front, back, poller = pair("front", bind=True), pair("back", bind=True), zmq.Poller()
    for socket in (front, back):
        poller.register(socket, zmq.POLLIN)
    while os.getppid() == parent:
        for socket, _ in poller.poll(_POLL_MS):
            (back if socket is front else front).send(socket.recv())


def worker(parent: int) -> None:
    bus, poller, shell = pair("back", bind=False), zmq.Poller(), None
    poller.register(bus, zmq.POLLIN)
    while os.getppid() == parent:
        for source, _ in poller.poll(_POLL_MS)[:1]:
            if source is not bus:
                with suppress(OSError):
                    bus.send(os.read(source, 1 << 16))
            elif (data := bus.recv()) and shell:
                os.write(shell.fd, data)
            else:
                if shell:
                    poller.unregister(shell.fd)
                    shell.close(force=True)
                shell = PtyProcess.spawn(SHELL)
                poller.register(shell.fd, zmq.POLLIN)


async def gateway() -> web.Application:
    output: asyncio.Queue[bytes] = asyncio.Queue()
    bus = Channel(pair("front", bind=False), lambda frames: output.put_nowait(frames[0]))

    async def forward(socket: web.WebSocketResponse) -> None:
        while True:
            await socket.send_bytes(await output.get())

    async def serve(request: web.Request) -> web.WebSocketResponse:
        await (socket := web.WebSocketResponse(compress=False)).prepare(request)
        forwarding = asyncio.create_task(forward(socket))
        bus.send([b""])
        async for message in socket:
            bus.send([message.data])
        forwarding.cancel()
        return socket

    app = web.Application()
    app.router.add_get("/ws", serve)
    return app


if __name__ == "__main__":
    for work in (broker, worker):
        multiprocessing.get_context("fork").Process(target=work, args=(os.getpid(),), daemon=True).start()
    web.run_app(gateway(), host="127.0.0.1", port=int(PORT), loop=uvloop.new_event_loop(), print=None)
