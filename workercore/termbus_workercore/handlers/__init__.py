"""The requests that every worker answers. Importing a module registers its handlers."""

from termbus_workercore.handlers import control, expecting, files, inspecting, planning, probing, reading
from termbus_workercore.handlers.request_context import HANDLERS, RequestContext

__all__ = [
    "HANDLERS",
    "RequestContext",
    "control",
    "expecting",
    "files",
    "inspecting",
    "planning",
    "probing",
    "reading",
]
