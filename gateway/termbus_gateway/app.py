"""The aiohttp application, and the table of all its routes."""

from aiohttp import hdrs, web

from termbus_gateway import page_socket, plain_socket, run_events, server_events
from termbus_gateway.context import CONTEXT, GatewayContext
from termbus_gateway.guard import add_headers, guard
from termbus_gateway.json_api import errors_as_json
from termbus_gateway.routes import (
    batch,
    downloads,
    files,
    groups,
    overview,
    page_storage,
    public,
    runs,
    stacks,
    tokens,
    workspaces,
)


def routes(base: str) -> list[web.RouteDef]:
    api, run, workspace = f"{base}/api", f"{base}/api/runs/{{id}}", f"{base}/api/workspaces/{{id}}"
    return [
        web.get(f"{base}/", public.index, name="page"),
        *([web.get(base, public.add_slash, name="page_without_slash")] if base else []),
        web.get(f"{base}/assets/{{name:[A-Za-z0-9_-][A-Za-z0-9._-]*}}", public.asset, name="assets"),
        web.get(f"{base}/healthz", public.health, name="healthz"),
        web.post(f"{api}/tickets", tokens.ticket),
        web.post(f"{api}/session", tokens.session),
        web.post(f"{api}/token", tokens.rotate),
        web.get(f"{api}/ws", page_socket.serve),
        web.get(f"{api}/events", run_events.serve, name="run_events"),
        web.get(f"{api}/page_storage/{{name:.{{1,300}}}}", page_storage.get),
        web.put(f"{api}/page_storage/{{name:.{{1,300}}}}", page_storage.put),
        web.post(f"{api}/runs", runs.start),
        web.get(f"{api}/runs", runs.list_runs),
        web.get(run, runs.get),
        web.delete(run, runs.remove),
        web.get(f"{run}/ws", plain_socket.serve_run),
        web.get(f"{run}/events", server_events.serve, name="events"),
        web.get(f"{run}/log", downloads.log),
        web.get(f"{run}/recording", downloads.recording),
        web.post(f"{run}/files", files.upload),
        web.post(f"{run}/{{op}}", runs.operate),
        web.get(f"{api}/find", runs.find),
        web.post(f"{api}/find_or_run", runs.find_or_start),
        web.post(f"{api}/wait_any", runs.wait_any),
        web.post(f"{api}/dry_run", runs.dry_run),
        web.post(f"{api}/grep", overview.grep),
        web.post(f"{api}/batch/preview", batch.previews),
        web.post(f"{api}/batch/tail", batch.tails),
        web.post(f"{api}/usage", overview.usage),
        web.get(f"{api}/activity", overview.activity),
        web.get(f"{api}/profiles", overview.profiles),
        web.get(f"{api}/status", overview.status),
        web.get(f"{api}/groups", groups.list_all),
        web.get(f"{api}/groups/{{name:.+}}", groups.get),
        web.patch(f"{api}/groups/{{name:.+}}", groups.update),
        web.post(f"{api}/workspaces", workspaces.add),
        web.get(f"{api}/workspaces", workspaces.list_all),
        web.get(workspace, workspaces.get),
        web.patch(workspace, workspaces.update),
        web.delete(workspace, workspaces.remove),
        web.get(f"{workspace}/tasks", workspaces.list_tasks),
        web.post(f"{workspace}/tasks", workspaces.save_task),
        web.post(f"{workspace}/tasks/run", workspaces.run_task),
        web.post(f"{workspace}/tasks/dry_run", workspaces.dry_run_task),
        web.get(f"{workspace}/tasks/{{name:.+}}", workspaces.get_task),
        web.delete(f"{workspace}/tasks/{{name:.+}}", workspaces.delete_task),
        web.get(f"{api}/stacks", stacks.list_all),
        web.get(f"{api}/stack", stacks.status),
        web.post(f"{api}/stack/{{action:up|down|restart}}", stacks.change),
        web.get(f"{workspace}/stack", stacks.status),
        web.post(f"{workspace}/stack/{{action:up|down|restart}}", stacks.change),
        web.post(f"{workspace}/process/{{action:start|stop|restart}}", workspaces.control_process),
        web.get(f"{workspace}/process/status", workspaces.process_status),
        web.get(f"{workspace}/process/ws", plain_socket.serve_process),
    ]


def build_app(context: GatewayContext) -> web.Application:
    app = web.Application(middlewares=[errors_as_json, guard], client_max_size=context.config.limits.request_bytes)
    app[CONTEXT] = context
    app.add_routes(routes(context.config.base_path.rstrip("/")))
    app.on_response_prepare.append(add_headers)
    app.on_shutdown.append(_abort_streams)
    return app


async def _abort_streams(app: web.Application) -> None:
    """Abort the GET requests at shutdown. They include the sockets and event streams, which aiohttp would wait for.

    Their clients reconnect and resume from their offsets. Requests that change something get time to finish.
    """
    app[CONTEXT].abort_requests(lambda request: request.method == hdrs.METH_GET)
