"""When a call on the bus is tried again, for the blocking client and the asynchronous one alike.

A call is repeated only while the answer is UNAVAILABLE, and only if its operation declares that a repeat is harmless.
"""

import math
import os
import re
import time
from typing import Any

from termbus._bus.connection import not_running, unreachable
from termbus._bus.home import Home
from termbus_contracts import wire
from termbus_contracts.config import MIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Request

# A script learns within two seconds that nothing is running.
FIRST_CONTACT_SECONDS = 1.5
# Long enough for the supervisor to find a hung service and replace it.
RETRY_SECONDS = 15.0
RETRY_PAUSE_SECONDS = 0.05
_REPLY_SECONDS = 10.0
# libzmq drops the connection of a larger frame with no error. Up to this size, the broker can reply with its own limit.
MAX_FRAME_BYTES = 65 * MIB

# How services refuse an operation or a field that they do not know. A request is built from this version's structs,
# so such a refusal means that the services are older than the client.
_UNKNOWN_TO_SERVICES = r"there is no operation '(\w+)'|\w+: Object contains unknown field `(\w+)`"


class OlderServices(TermbusError):
    """The running services refused a request because they do not know its operation, or one of its fields."""


class RetryPolicy:
    def __init__(self, request: Request[Any], ref: int, retry: float, key: str | None = None) -> None:
        self._request = request
        self._retry = retry
        self._first_failure: float | None = None
        if key is None and request.repeat == "with_key":
            key = os.urandom(12).hex()
        try:
            self.frame = wire.pack_request(request, ref, key)
        except OverflowError:
            raise TermbusError("INVALID", f"{request.op}: a number does not fit in 64 bits") from None
        if len(self.frame) > MAX_FRAME_BYTES:
            raise TermbusError("TOO_LARGE", f"a request of {len(self.frame)} bytes is past any limit: send it in parts")

    @property
    def reply_seconds(self) -> float:
        """How long to wait for a reply over a connection that has not broken."""
        if self._request.duration == "timeout":
            timeout: float | None = self._request.timeout  # type: ignore[attr-defined]
            return math.inf if timeout is None else timeout + _REPLY_SECONDS
        return math.inf if self._request.duration == "unbounded" else _REPLY_SECONDS

    def failed(self, error: TermbusError, home: Home, *, sent: bool, reached_before: bool) -> None:
        """Raise what the caller should see, or return if the call is to be tried again."""
        if error.code == "INVALID" and (unknown := re.match(_UNKNOWN_TO_SERVICES, error.message)):
            cause = f"the services are older than the installed termbus, and lack `{unknown[1] or unknown[2]}`"
            raise OlderServices("INVALID", f"{cause}: run `termbus restart`") from None
        if error.code != "UNAVAILABLE" or (sent and not self._repeatable):
            raise error
        if self._retry == math.inf:
            return
        now = time.monotonic()
        # A long wait may meet one outage after another, and each gets its own time.
        if self._first_failure is None or now - self._first_failure > self._retry + 2 * _REPLY_SECONDS:
            self._first_failure = now
        waited = now - self._first_failure
        if not sent and not home.connection_file.exists():
            raise not_running(home) from None
        if not sent and not reached_before and waited >= FIRST_CONTACT_SECONDS:
            raise unreachable(home) from None
        if waited >= self._retry:
            raise error

    @property
    def _repeatable(self) -> bool:
        if self._request.repeat == "with_seq":
            return getattr(self._request, "seq", None) is not None
        return self._request.repeat != "never"


def broker_away() -> TermbusError:
    return TermbusError("UNAVAILABLE", "the broker is not answering: try again, or see `termbus status`")
