"""What a handler is given besides the request, and the table that handlers register in."""

from msgspec import Struct

from termbus_contracts.errors import TermbusError
from termbus_contracts.launch import RunSummary
from termbus_runtime.handler_table import HandlerTable
from termbus_workercore.context import WorkerContext
from termbus_workercore.live_run import LiveRun
from termbus_workercore.storage.archive import RunFiles


class RequestContext(Struct, frozen=True):
    worker: WorkerContext
    runs: dict[str, LiveRun]
    uid: str
    """Of the run that the request names, or empty."""
    ended: RunSummary | None
    """That run, if it is known to have ended."""
    key: str | None = None
    """The request's, by which a retry is known."""

    @property
    def running(self) -> LiveRun | None:
        """The run, unless it has ended."""
        live = self.runs.get(self.uid)
        return live if live and not live.ended.done() else None

    @property
    def live(self) -> LiveRun:
        """The run. This raises CONFLICT if it has ended."""
        if live := self.running:
            return live
        raise TermbusError("CONFLICT", f"run {self.summary.id} has ended ({self.summary.status})")

    @property
    def summary(self) -> RunSummary:
        if live := self.runs.get(self.uid):
            return live.summary()
        if self.ended is None:
            raise TermbusError("UNAVAILABLE", "the run's worker is being replaced: try again")
        return self.ended

    @property
    def files(self) -> RunFiles:
        live = self.runs.get(self.uid)
        return live.files if live else self.worker.archive.ended(self.uid, self.summary)


HANDLERS = HandlerTable[RequestContext]()
