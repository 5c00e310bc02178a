"""The broker's parts, as its handlers see them."""

from termbus._internal.problems import Problems
from termbus_broker.admission import Admission
from termbus_broker.catalog.activity import ActivityLog
from termbus_broker.catalog.database import Database
from termbus_broker.catalog.workspaces import WorkspaceTable
from termbus_broker.dispatcher import Dispatcher
from termbus_broker.fleet import Fleet
from termbus_broker.forwarder import Forwarder
from termbus_broker.registry import Registry
from termbus_contracts.config import Config


class Parts:
    def __init__(self, config: Config, db: Database, problems: Problems, fleet: Fleet, forwarder: Forwarder) -> None:
        self.db = db
        self.problems = problems
        self.fleet = fleet
        self.activity = ActivityLog(db, config.limits.activity_entries, forwarder.publish)
        self.workspaces = WorkspaceTable(db)
        self.registry = Registry(db, config, self.activity, forwarder.publish)
        self.dispatcher = Dispatcher(db, config, self.registry, fleet)
        self.admission = Admission(db, config, self.registry, self.dispatcher, fleet, self.workspaces)
        fleet.on_hello = self.dispatcher.on_hello
        fleet.on_pulse = self.dispatcher.on_pulse
        forwarder.on_report = self.dispatcher.on_report
