"""The objects that all handlers share. The gateway keeps no state about runs, here or elsewhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from aiohttp import web

from termbus._bus.async_bus import AsyncBus
from termbus._bus.home import Home
from termbus_contracts.config import Config
from termbus_gateway.credentials import Credentials
from termbus_runtime.background import BackgroundTasks


@dataclass
class GatewayContext:
    home: Home
    config: Config
    bus: AsyncBus
    """For sockets and streams."""
    api_bus: AsyncBus
    """For other requests. To the broker it is another client, so a script's requests cannot hold up a keystroke."""
    credentials: Credentials
    tasks: BackgroundTasks = field(default_factory=BackgroundTasks)
    """Work that must go on after its request's handler has ended, such as delivering input."""
    active_requests: dict[int, web.Request] = field(default_factory=dict)
    """The authenticated requests in progress, by `id(request)`, so that a shutdown or a new token can abort them."""

    @contextmanager
    def track(self, request: web.Request) -> Iterator[None]:
        self.active_requests[id(request)] = request
        try:
            yield
        finally:
            del self.active_requests[id(request)]

    def abort_requests(self, matches: Callable[[web.Request], bool]) -> None:
        """Drop the connection of each authenticated request in progress for which `matches` is true."""
        for request in self.active_requests.values():
            if matches(request) and request.transport:
                request.transport.abort()


CONTEXT = web.AppKey("context", GatewayContext)


def context_of(request: web.Request) -> GatewayContext:
    context: GatewayContext = request.config_dict[CONTEXT]
    return context
