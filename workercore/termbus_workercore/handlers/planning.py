"""Requests about what could be started here."""

from termbus_contracts.operations.tasks import ListProfiles, Plan, ProfileList
from termbus_contracts.workers import Folder, PlanRun, ResolveFolder
from termbus_workercore.handlers.asked import Asked
from termbus_workercore.launching.folders import resolve_folder
from termbus_workercore.launching.inherited import INHERITED
from termbus_workercore.launching.launch import resolve
from termbus_workercore.launching.profiles import list_profiles


def profiles(asked: Asked, request: ListProfiles) -> ProfileList:
    return list_profiles(asked.host.config, INHERITED.current())


def plan_run(asked: Asked, request: PlanRun) -> Plan:
    return resolve(request.spec, request.root, asked.host.config, INHERITED.current()).plan(request.spec)


def folder(asked: Asked, request: ResolveFolder) -> Folder:
    return Folder(str(resolve_folder(request.path, None)))
