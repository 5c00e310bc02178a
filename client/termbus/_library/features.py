"""Fields that the library adds to a request by itself, and that older services do not know.

Services refuse a request with an unknown field, and after an install the old ones run on until `termbus restart`. A
refused request has had no effect, so it is sent again without those fields. Asking `status` for its features first
would cost every start a round trip. Nothing is remembered, since a restart can change the answer in either direction.
"""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from msgspec import structs

from termbus._bus.retry import OlderServices
from termbus._library.backend import T
from termbus_contracts.fields import Request

AnyRequest = TypeVar("AnyRequest", bound=Request[Any])


async def with_optional_fields(send: Callable[[AnyRequest], Awaitable[T]], request: AnyRequest, **fields: object) -> T:
    """Send the request with `fields` added or, if the running services are too old for that, as it is."""
    try:
        return await send(structs.replace(request, **fields))
    except OlderServices:
        return await send(request)
