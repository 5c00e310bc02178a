"""The requests that every worker answers. Importing a module registers its handlers."""

from termbus_workercore.handlers import control, files, inspecting, planning, probing, reading
from termbus_workercore.handlers.request_context import HANDLERS, RequestContext

__all__ = ["HANDLERS", "RequestContext", "control", "files", "inspecting", "planning", "probing", "reading"]
