"""Routing: each request goes to whoever its operation says answers it. Importing a module registers its handlers."""

from typing import Any

from termbus_broker.handlers import (  # noqa: F401
    finding,
    forwarding,
    groups,
    overview,
    rerun,
    runs,
    saved_tasks,
    searching,
    stacks,
    waiting,
    workers,
    workspaces,
)
from termbus_broker.handlers.call import HANDLERS, Call
from termbus_contracts.fields import Request
from termbus_contracts.operations.catalog import AboutRun


def route(call: Call, request: Request[Any]) -> object:
    """An operation that a worker answers needs a handler here only if the broker has a part in it too."""
    if request.answered_by == "broker" or type(request) in HANDLERS:
        return HANDLERS[type(request)](call, request)
    if request.answered_by == "worker":
        assert isinstance(request, AboutRun)
        return forwarding.forward(call, request)
    return call.broker.pool.ask_any(request)
