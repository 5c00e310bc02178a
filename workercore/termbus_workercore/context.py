"""The parts of a worker that its runs and its handlers use."""

from collections.abc import Callable
from dataclasses import dataclass, field

from termbus_contracts.config import Config
from termbus_contracts.launch import ProcessState
from termbus_runtime.background import BackgroundTasks
from termbus_workercore.io.output import Publisher
from termbus_workercore.recovery.fd_store_client import DescriptorStoreClient
from termbus_workercore.search.search_process import SearchProcess
from termbus_workercore.storage.archive import Archive


@dataclass
class WorkerContext:
    config: Config
    archive: Archive
    fd_store: DescriptorStoreClient
    publisher: Publisher
    tasks: BackgroundTasks
    report: Callable[[str, ProcessState, bytes], None]
    """Sends the broker a run's uid, state and backup."""
    problem: Callable[[str], None]
    """Makes `termbus status` show something that needs a person."""
    ticking: set[str] = field(default_factory=set)
    """The uids of the runs that have something due at the next heartbeat. An idle one has nothing."""
    search_process: SearchProcess = field(default_factory=SearchProcess)
