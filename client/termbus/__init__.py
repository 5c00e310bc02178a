"""Run commands and terminals through termbus.

    import termbus

    with termbus.Client() as client:
        print(client.run(["git", "status"], check=True).text)

Each name is imported on first use, since every service and every verb of the command line imports this package.
"""

from importlib import import_module

# Importing `typing` for this alone would double the start-up of a tool that only emits records.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from termbus._bus.reassembly import Gap as Gap
    from termbus._bus.retry import OlderServices as OlderServices
    from termbus._library.lines import LineSplitter as LineSplitter
    from termbus.async_client import AsyncClient as AsyncClient
    from termbus.async_client import AsyncHandle as AsyncHandle
    from termbus.client import Client as Client
    from termbus.client import Handle as Handle
    from termbus.options import RunOptions as RunOptions
    from termbus.records import emit as emit
    from termbus.results import OutputLost as OutputLost
    from termbus.results import Result as Result
    from termbus.results import RunFailed as RunFailed
    from termbus.results import RunTimedOut as RunTimedOut
    from termbus.results import StackNotReady as StackNotReady
    from termbus.streams import AsyncStream as AsyncStream
    from termbus.streams import Stream as Stream
    from termbus_contracts.errors import TermbusError as TermbusError
    from termbus_contracts.escapes.plain_text import PlainText as PlainText
    from termbus_contracts.escapes.stripping import strip_escapes as strip_escapes
    from termbus_contracts.events import Chunk as Chunk
    from termbus_contracts.operations.commands import Command as Command
    from termbus_contracts.operations.commands import CommandOutput as CommandOutput
    from termbus_contracts.operations.output import MatchedLine as MatchedLine
    from termbus_contracts.operations.output import Snapshot as Snapshot
    from termbus_contracts.runs import Run as Run

_NAMES = {
    "termbus._bus.reassembly": ("Gap",),
    "termbus._bus.retry": ("OlderServices",),
    "termbus._library.lines": ("LineSplitter",),
    "termbus.async_client": ("AsyncClient", "AsyncHandle"),
    "termbus.client": ("Client", "Handle"),
    "termbus.options": ("RunOptions",),
    "termbus.records": ("emit",),
    "termbus.results": ("OutputLost", "Result", "RunFailed", "RunTimedOut", "StackNotReady"),
    "termbus.streams": ("AsyncStream", "Stream"),
    "termbus_contracts.errors": ("TermbusError",),
    "termbus_contracts.escapes.plain_text": ("PlainText",),
    "termbus_contracts.escapes.stripping": ("strip_escapes",),
    "termbus_contracts.events": ("Chunk",),
    "termbus_contracts.operations.commands": ("Command", "CommandOutput"),
    "termbus_contracts.operations.output": ("MatchedLine", "Snapshot"),
    "termbus_contracts.runs": ("Run",),
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'termbus' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(_MODULES[name]), name)
        return value

    def __dir__() -> list[str]:
        return __all__
