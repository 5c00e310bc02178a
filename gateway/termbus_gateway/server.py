"""The gateway's life: bind the port, say where it is, serve, and close."""

import errno
import ipaddress
import logging
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.http import HttpProcessingError

from termbus._internal.async_bus import AsyncBus
from termbus._internal.connection import stored_connection, update_connection
from termbus._internal.service import Service, run_service
from termbus_contracts.errors import TermbusError
from termbus_gateway.app import build_app
from termbus_gateway.context import Context
from termbus_gateway.credentials import Credentials

# Long enough to ride out a service's restart, and short enough that a longer outage is told quickly.
_RETRY_SECONDS = 2.0
_SHUTDOWN_SECONDS = 0.25
_BACKLOG = 1024

log = logging.getLogger(__name__)


def run_gateway(port: int | None) -> int:
    return run_service("gateway", lambda service: _serve(service, port))


async def _serve(service: Service, port: int | None) -> None:
    home, config = service.home, service.config
    listener = _listen(service, config.port if port is None else port)
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    async with AsyncBus(home, _RETRY_SECONDS, service.endpoints) as bus:
        context = Context(config, bus, Credentials(home))
        # No access log, since an address can hold a ticket.
        runner = web.AppRunner(
            build_app(context), access_log=None, handler_cancellation=True, shutdown_timeout=_SHUTDOWN_SECONDS
        )
        await runner.setup()
        try:
            await web.SockSite(runner, listener, backlog=_BACKLOG).start()
            update_connection(home, url=_url(listener, config.base_path), token=context.credentials.token)
            service.ready()
            await service.leaving
        finally:
            await runner.cleanup()
            await context.tasks.cancel()


def _listen(service: Service, port: int) -> socket.socket:
    host = service.config.host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # Pages that are open expect a successor at its predecessor's port.
    if not port and (before := stored_connection(service.home).get("url")):
        with suppress(OSError, ValueError, TypeError):
            return socket.create_server((host, urlsplit(before).port), family=family)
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
    if not address.is_loopback:
        log.warning("listening on %s without TLS: anyone on the network's path can read the token", host)
    if address.is_unspecified:
        host = "127.0.0.1" if address.version == 4 else "::1"
    return f"http://{f'[{host}]' if address.version == 6 else host}:{port}{base_path.rstrip('/')}/"


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs a traceback, with the request's text, for every malformed request."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError))
