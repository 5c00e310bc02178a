"""What every handler can reach. None of it is state about runs."""

import asyncio
from dataclasses import dataclass, field

from aiohttp import web

from termbus._internal.answering import Background
from termbus._internal.async_bus import AsyncBus
from termbus_contracts.config import Config
from termbus_gateway.credentials import Credentials


@dataclass
class Context:
    config: Config
    bus: AsyncBus
    credentials: Credentials
    tasks: Background = field(default_factory=Background)
    """Work that outlasts the request it is for."""
    streams: set[asyncio.Transport] = field(default_factory=set)
    """The connections of the sockets and event streams that are open."""

    def cut_streams(self) -> None:
        for transport in self.streams:
            transport.abort()


CONTEXT = web.AppKey("context", Context)


def context_of(request: web.Request) -> Context:
    context: Context = request.config_dict[CONTEXT]
    return context
