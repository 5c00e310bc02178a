"""The `http` probe: a GET is answered with a status of 2xx or 3xx.

Only the status line is read. An HTTP client library would take longer to import than most servers take to start, and
would stay in the worker's memory.
"""

import asyncio
import base64
import ipaddress
import os
import re
import socket
import ssl
from contextlib import closing
from functools import cache
from urllib.parse import quote, unquote_to_bytes, urlsplit

from termbus_contracts.errors import TermbusError
from termbus_workercore.live_run import LiveRun
from termbus_workercore.probes.port import PortProber
from termbus_workercore.probes.prober import Pace, Prober
from termbus_workercore.run.quoting import quoted
from termbus_workercore.system.interface import LOOPBACK_ADDRESSES

_PACE = Pace(share=0.05, shortest=0.005, longest=0.5)
# A request with no answer may be slow, as when a page is compiled on demand, or may never be answered. So it stays
# open, and another is sent beside it after this long, then after twice as long, and so on.
_PATIENCE_SECONDS = 0.5
_DEFAULT_PORTS = {"http": 80, "https": 443}
_LOOPBACK_FOR_WILDCARD = {"0.0.0.0": ["127.0.0.1"], "::": ["::1", "127.0.0.1"]}
_STATUS_LINE = re.compile(rb"HTTP/\d(?:\.\d)? (\d{3})\b([ -~]{0,80})")
_URL_PUNCTUATION = "/?%:@!$&'()*+,;=[]"


class HttpProber(Prober):
    def __init__(self, run: LiveRun, url: str, own_port: PortProber | None) -> None:
        try:
            self._url = parts = urlsplit(url)
            self._port = parts.port or _DEFAULT_PORTS[parts.scheme]
            authority = parts.netloc.rpartition("@")[2]
            target = quote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""), _URL_PUNCTUATION)
            headers = [f"Host: {authority.encode('idna').decode()}", "User-Agent: termbus", "Accept: */*"]
            if not parts.hostname:
                raise ValueError("no host")
        except (KeyError, ValueError):
            raise TermbusError("INVALID", f"a probe needs an http or https URL, and {url!r} is not one") from None
        if parts.username is not None:
            credentials = base64.b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}"))
            headers.append(f"Authorization: Basic {credentials.decode()}")
        super().__init__(run, f"GET {parts.scheme}://{authority}{target}")
        self._host = parts.hostname
        self._is_local = _is_loopback(parts.hostname)
        self._request = "\r\n".join([f"GET {target} HTTP/1.1", *headers, "Connection: close", "", ""]).encode()
        self._own_port = own_port

    async def wait(self) -> bool:
        requests: set[asyncio.Task[str | None]] = set()
        try:
            while True:
                requests.add(asyncio.create_task(self._try(await self._addresses())))
                patience = _PATIENCE_SECONDS * 2 ** (len(requests) - 1)
                done, requests = await asyncio.wait(requests, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
                if not done:
                    self.last_result = "the server has not answered"
                    continue
                for request in done:
                    if (fault := request.result()) is None:
                        return True
                    self.not_yet(fault)
                await self.pause(_PACE)
        finally:
            for request in requests:
                request.cancel()

    async def _addresses(self) -> list[str]:
        """Servers differ on whether `localhost` means 127.0.0.1 or ::1, and another program may have the other."""
        if self._own_port:
            own = [listener.address for listener in await self._own_port.own_listeners(self)]
            if self._is_local and self._own_port.port == self._port:
                return [address for bound in own for address in _LOOPBACK_FOR_WILDCARD.get(bound, [bound])]
        return list(LOOPBACK_ADDRESSES) if _is_localhost(self._host) else [self._host]

    async def _try(self, addresses: list[str]) -> str | None:
        """None if the answer is a good one, and otherwise what is wrong."""
        context = await asyncio.to_thread(_tls_context, not self._is_local) if self._url.scheme == "https" else None
        faults = []
        for address in addresses:
            try:
                reader, writer = await asyncio.open_connection(address, self._port)
            except (OSError, UnicodeError) as error:
                faults.append(f"it could not connect: {_in_words(error)}")
                continue
            with closing(writer):
                try:
                    if context:
                        await writer.start_tls(context, server_hostname=self._host)
                    writer.write(self._request)
                    return await _read_status(reader)
                except (OSError, ValueError) as error:
                    return f"the request failed: {_in_words(error)}"
                finally:
                    # An orderly close of TLS would wait for the server.
                    writer.transport.abort()
        return faults[0]


async def _read_status(reader: asyncio.StreamReader) -> str | None:
    while line := await reader.readline():
        if not (found := _STATUS_LINE.match(line)):
            return f"the answer is not HTTP: {quoted(line.decode(errors='replace').strip())}"
        if (status := int(found[1])) >= 200:
            return None if status < 400 else f"the status was {status}{found[2].decode().rstrip()}"
        # An interim answer, such as 103 Early Hints, comes before the real one.
        while (await reader.readline()).strip():
            pass
    return "the server closed the connection without an answer"


@cache
def _tls_context(verify: bool) -> ssl.SSLContext:
    """A development server on loopback usually has a self-signed certificate."""
    if verify:
        return ssl.create_default_context()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _is_localhost(host: str) -> bool:
    return host == "localhost" or host.endswith(".localhost")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return _is_localhost(host)


def _in_words(error: Exception) -> str:
    """asyncio's own text for a failed connection has the address in place of the cause."""
    if isinstance(error, OSError) and error.errno and not isinstance(error, ssl.SSLError | socket.gaierror):
        return os.strerror(error.errno).lower()
    return str(error) or "the server closed the connection"
