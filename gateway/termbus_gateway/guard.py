"""Checks each request's Host, Origin and credentials, and adds the security headers to each response."""

from urllib.parse import urlsplit

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from termbus_contracts.config import Config
from termbus_contracts.errors import TermbusError
from termbus_gateway.context import context_of
from termbus_gateway.json_api import error_response

PUBLIC = frozenset({"page", "page_without_slash", "assets", "healthz"})
"""The names of the routes that need no credentials."""

_EVENT_STREAMS = ("events", "run_events")
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
# xterm.js injects <style> elements, and the recording player is WebAssembly.
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self' 'unsafe-inline'; font-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
}
_PREFLIGHT = {
    hdrs.ACCESS_CONTROL_ALLOW_METHODS: "GET, POST, PATCH, DELETE",
    hdrs.ACCESS_CONTROL_ALLOW_HEADERS: "Authorization, Content-Type, Idempotency-Key, Last-Event-ID",
}


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    config = context_of(request).config
    host, origin = request.headers.get(hdrs.HOST, ""), request.headers.get(hdrs.ORIGIN)
    if not _is_allowed_host(host, config):
        raise TermbusError("FORBIDDEN", f"the Host {host[:100]!r} is not in the config's `allowed_hosts`")
    if origin not in (None, f"http://{host}", f"https://{host}") and not _is_listed_origin(origin, config):
        raise TermbusError("FORBIDDEN", f"the Origin {origin[:100]!r} is not in the config's `allowed_origins`")
    if request.method == hdrs.METH_OPTIONS and origin:
        return web.Response(status=204, headers=_PREFLIGHT)
    if request.match_info.route.name in PUBLIC:
        return await handler(request)
    if not _is_authenticated(request):
        message = "this needs `Authorization: Bearer <token>`, or a ticket: `termbus url` shows the token"
        response = error_response(TermbusError("FORBIDDEN", message), status=401)
        response.headers[hdrs.WWW_AUTHENTICATE] = "Bearer"
        return response
    with context_of(request).track(request):
        return await handler(request)


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    # An asset's file name includes a hash of its content, so a browser can cache it for ever.
    immutable = request.match_info.route.name == "assets" and response.status == 200
    response.headers[hdrs.CACHE_CONTROL] = "max-age=31536000, immutable" if immutable else "no-store"
    if (origin := request.headers.get(hdrs.ORIGIN)) and _is_listed_origin(origin, context_of(request).config):
        response.headers[hdrs.ACCESS_CONTROL_ALLOW_ORIGIN] = origin


def _is_allowed_host(host: str, config: Config) -> bool:
    """Any port is accepted, because behind port forwarding the client's port is not the one that we listen on."""
    try:
        address = urlsplit(f"//{host}")
        if address.netloc != host or address.username is not None or address.port == 0:
            return False
    except ValueError:
        return False
    allowed = {name.lower() for name in (*_LOOPBACK_NAMES, config.host, *config.allowed_hosts)}
    return address.hostname in allowed or host.lower() in allowed


def _is_listed_origin(origin: str, config: Config) -> bool:
    return origin in (listed.rstrip("/").lower() for listed in config.allowed_origins)


def _is_authenticated(request: web.Request) -> bool:
    credentials = context_of(request).credentials
    scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    if scheme.lower() == "bearer" and credentials.is_token(token.strip()):
        return True
    ticket, is_stream = request.query.get("ticket", ""), request.match_info.route.name in _EVENT_STREAMS
    if is_stream and credentials.is_signed_event_id(request.headers.get(hdrs.LAST_EVENT_ID, ""), ticket, request.path):
        return True
    return credentials.redeem(ticket, request.path, reusable=is_stream)
