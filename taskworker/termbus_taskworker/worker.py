"""What a taskworker does that a ptyworker does not."""

from termbus_runtime.handler_table import HandlerTable
from termbus_taskworker import notify_handlers, task_handlers, watch_handlers
from termbus_taskworker.detached_run import DetachedRun
from termbus_taskworker.piped_run import PipedRun
from termbus_workercore.handlers import RequestContext
from termbus_workercore.worker import WorkerType

_HANDLERS = HandlerTable[RequestContext](task_handlers.HANDLERS | watch_handlers.HANDLERS | notify_handlers.HANDLERS)
TASKWORKER = WorkerType("taskworker", lambda spec: DetachedRun if spec.detached else PipedRun, _HANDLERS)
