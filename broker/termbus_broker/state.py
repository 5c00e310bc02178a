"""All that the broker's handlers work with, wired together."""

from termbus_broker.catalog.activity import ActivityLog
from termbus_broker.catalog.database import Database
from termbus_broker.catalog.stacks import StackTable
from termbus_broker.catalog.workspaces import WorkspaceTable
from termbus_broker.notifier import Notifier
from termbus_broker.scheduling.admission import Admission
from termbus_broker.scheduling.dispatcher import Dispatcher
from termbus_broker.scheduling.registry import Registry
from termbus_broker.scheduling.stacks.controller import StackController
from termbus_broker.scheduling.stacks.planning import StackPlanner
from termbus_broker.scheduling.stacks.watching import Watches
from termbus_broker.transport.forwarder import Forwarder
from termbus_broker.transport.worker_pool import WorkerPool
from termbus_contracts.config import Config
from termbus_runtime.background import BackgroundTasks
from termbus_runtime.problems import Problems


class BrokerState:
    def __init__(
        self,
        config: Config,
        db: Database,
        problems: Problems,
        pool: WorkerPool,
        forwarder: Forwarder,
        tasks: BackgroundTasks,
    ) -> None:
        self.db = db
        self.problems = problems
        self.pool = pool
        self.activity = ActivityLog(db, config.limits.activity_entries, forwarder.publish)
        self.workspaces = WorkspaceTable(db)
        self.registry = Registry(db, config, self.activity, forwarder.publish)
        self.notifier = Notifier(config.notify, db, self.registry, pool, tasks)
        self.dispatcher = Dispatcher(db, config, self.registry, pool)
        self.admission = Admission(db, config, self.registry, self.dispatcher, pool, self.workspaces)
        self.stacks = StackController(
            StackTable(db), self.registry, self.dispatcher, self.admission, pool, tasks, forwarder.publish
        )
        watches = Watches(self.stacks, pool, tasks)
        self.stack_planner = StackPlanner(self.stacks, watches, pool, self.workspaces, self.registry.specs)
        pool.on_hello = self.dispatcher.on_hello
        pool.on_heartbeat = self.dispatcher.on_heartbeat
        forwarder.on_report = self.dispatcher.on_report
        forwarder.after_reports = self.dispatcher.store_reports
        self.registry.on_status = self.stacks.on_status
        if self.dispatcher.rebooted:
            self.stack_planner.put_away()
        db.commit()
        self.stacks.tick()
        for stack in self.stacks.all.values():
            tasks.start(self.stack_planner.resume(stack))
