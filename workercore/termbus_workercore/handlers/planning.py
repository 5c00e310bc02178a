"""Requests about what could be started here."""

from termbus_contracts.operations.tasks import ListProfiles, Plan, ProfileList
from termbus_contracts.workers import Folder, PlanRun, ResolveFolder
from termbus_workercore.handlers.request_context import HANDLERS, RequestContext
from termbus_workercore.launching.folders import resolve_folder
from termbus_workercore.launching.launch import resolve
from termbus_workercore.launching.profiles import list_profiles
from termbus_workercore.launching.worker_environment import WORKER_ENVIRONMENT


@HANDLERS.register(ListProfiles)
def profiles(context: RequestContext, request: ListProfiles) -> ProfileList:
    return list_profiles(context.worker.config, WORKER_ENVIRONMENT.current())


@HANDLERS.register(PlanRun)
def plan_run(context: RequestContext, request: PlanRun) -> Plan:
    return resolve(request.spec, request.root, context.worker.config, WORKER_ENVIRONMENT.current()).plan(request.spec)


@HANDLERS.register(ResolveFolder)
def folder(context: RequestContext, request: ResolveFolder) -> Folder:
    return Folder(resolve_folder(request.path, None, "a workspace"))
