"""Runs the gateway: binds the port, writes its URL to connection.json, and serves until it is asked to shut down."""

import asyncio
import errno
import ipaddress
import logging
import math
import socket
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.http import HttpProcessingError
from msgspec import structs

from termbus._bus.async_bus import AsyncBus
from termbus._bus.connection import stored_connection
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.workspaces import AddWorkspace, ListWorkspaces
from termbus_gateway.app import build_app
from termbus_gateway.connection_limit import ConnectionLimit
from termbus_gateway.context import GatewayContext
from termbus_gateway.credentials import TICKET_SECONDS, Credentials
from termbus_runtime.advertise import update_connection
from termbus_runtime.exposure import exposure
from termbus_runtime.open_files import use_hard_limit
from termbus_runtime.service import Service, run_service

# How long a bus request is retried: enough for a service to restart, yet a longer outage is reported quickly.
_RETRY_SECONDS = 2.0
_SHUTDOWN_SECONDS = 0.25
_BACKLOG = 1024

log = logging.getLogger(__name__)


@dataclass
class GatewayOptions:
    port: int | None = None
    host: str | None = None
    root: str | None = None
    """A folder to add as the first workspace, if there are no workspaces yet."""
    print_link: bool = False


def run_gateway(options: GatewayOptions) -> int:
    return run_service("gateway", lambda service: _serve(service, options))


async def _serve(service: Service, options: GatewayOptions) -> None:
    home, config = service.home, structs.replace(service.config, host=options.host or service.config.host)
    use_hard_limit()
    listener = _listen(service, config.host, config.port if options.port is None else options.port)
    logging.getLogger("aiohttp.server").addFilter(_is_server_error)
    connect = partial(AsyncBus, home, _RETRY_SECONDS, service.endpoints.for_clients)
    async with connect() as bus, connect() as api_bus:
        context = GatewayContext(home, config, bus, api_bus, Credentials(home))
        # No access log, since a URL can hold a ticket.
        runner = web.AppRunner(
            build_app(context), access_log=None, handler_cancellation=True, shutdown_timeout=_SHUTDOWN_SECONDS
        )
        await runner.setup()
        assert runner.server is not None
        server = await asyncio.get_running_loop().create_server(
            ConnectionLimit(runner.server), sock=listener, backlog=_BACKLOG
        )
        try:
            url = _url(listener, config.base_path)
            update_connection(home, url=url, token=context.credentials.token)
            context.tasks.start(_finish_standalone_start(context, options, url))
            service.ready()
            await service.shutdown_requested
        finally:
            server.close()
            await runner.cleanup()
            await context.tasks.cancel()


async def _finish_standalone_start(context: GatewayContext, options: GatewayOptions, url: str) -> None:
    """Add the first workspace and print the link, for a gateway that runs without `termbus up`, as in a container."""
    try:
        if options.root and not (await context.bus.call(ListWorkspaces(), retry=math.inf)).workspaces:
            await context.bus.call(AddWorkspace(options.root), retry=math.inf)
    except TermbusError as error:
        log.warning("%s is not a workspace: %s", options.root, error.message)
    if options.print_link:
        # Print a ticket rather than the token, because a container's output is stored in its logs.
        print(f"Open {url}#ticket={context.credentials.issue_ticket()}")
        print(f"That link works once, within {TICKET_SECONDS} s. `termbus url` here prints one that lasts.", flush=True)


def _listen(service: Service, host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # Open pages reconnect to the previous gateway's port, so try that one first when any port will do.
    if not port and (previous_url := stored_connection(service.home).get("url")):
        with suppress(OSError, ValueError, TypeError):
            return socket.create_server((host, urlsplit(previous_url).port), family=family)
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = (
                f"port {port} is taken by another program: choose another with --port, or a free one with --port 0"
            )
            raise TermbusError("CONFLICT", message) from None
        raise TermbusError("INVALID", f"cannot listen on {host}:{port}: {error.strerror}") from None


def _url(listener: socket.socket, base_path: str) -> str:
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    if warning := exposure(host):
        log.warning("%s", warning)
    if address.is_unspecified:
        host = "127.0.0.1" if address.version == 4 else "::1"
    return f"http://{f'[{host}]' if address.version == 6 else host}:{port}{base_path.rstrip('/')}/"


def _is_server_error(record: logging.LogRecord) -> bool:
    """A log filter. Without it aiohttp logs a traceback, with the request's text, for every malformed request."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError))
