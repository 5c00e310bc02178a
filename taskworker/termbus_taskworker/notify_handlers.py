"""Delivering a message to the command and the URL of `[notify]`, both at once and each within a time limit."""

import asyncio
import base64
import threading
from concurrent.futures import Future
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from termbus_contracts.launch import LaunchSpec
from termbus_contracts.runs import RunSpec
from termbus_contracts.workers import DeliverNotification, Delivery
from termbus_runtime.handler_table import HandlerTable
from termbus_workercore.handlers import RequestContext
from termbus_workercore.launching.launch import resolve
from termbus_workercore.launching.worker_environment import WORKER_ENVIRONMENT
from termbus_workercore.run.side_command import run_and_capture

HANDLERS = HandlerTable[RequestContext]()


@HANDLERS.register(DeliverNotification)
async def deliver(context: RequestContext, request: DeliverNotification) -> Delivery:
    receivers = [_run(context, [*request.command, request.message], request.seconds)] if request.command else []
    if request.url:
        receivers.append(_post(request.url, request.message, request.seconds))
    return Delivery([failure for failure in await asyncio.gather(*receivers) if failure])


async def _run(context: RequestContext, argv: list[str], seconds: float) -> str | None:
    """Why it failed, if it did. It has the environment that a run would have."""
    spec = LaunchSpec.of(RunSpec(argv=argv, cwd=str(Path.home()) if Path.home().is_dir() else "/"))
    try:
        launch = resolve(spec, None, context.worker.config, WORKER_ENVIRONMENT.for_run(spec))
        captured = await run_and_capture(launch, seconds)
    except (OSError, ValueError) as error:
        return f"{argv[0]} could not start: {getattr(error, 'strerror', error)}"
    if captured.exit is None:
        return f"{argv[0]} took more than {seconds:g} s (notify.timeout), and was stopped"
    return None if captured.exit.code == 0 else f"{argv[0]} failed: {captured.describe()}"


async def _post(url: str, message: str, seconds: float) -> str | None:
    """Why it failed, if it did. Only the host is named, since the rest of such a URL is often the secret."""
    done: Future[str | None] = Future()
    done.set_running_or_notify_cancel()
    # Not one of the loop's threads, which the worker would wait for as it exits.
    threading.Thread(target=lambda: done.set_result(_post_blocking(url, message, seconds)), daemon=True).start()
    try:
        failure = await asyncio.wait_for(asyncio.wrap_future(done), seconds)
    except TimeoutError:
        failure = f"no answer within {seconds:g} s (notify.timeout)"
    return failure and f"the POST to {urlsplit(url).hostname} failed: {failure}"


def _post_blocking(url: str, message: str, seconds: float) -> str | None:
    from http.client import HTTPException
    from urllib import request

    parts, headers = urlsplit(url), {"Content-Type": "text/plain; charset=utf-8", "User-Agent": "termbus"}
    if parts.username is not None:
        credentials = base64.b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}"))
        headers["Authorization"] = f"Basic {credentials.decode()}"
    # No handler for redirects, since following one would turn the POST into a GET without the message.
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(handler)
    address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    try:
        # A little longer than the caller waits, which then names the limit.
        with opener.open(request.Request(address, message.encode(), headers), timeout=seconds + 1) as response:
            return None if 200 <= response.status < 300 else f"it answered {response.status}"
    except OSError as error:
        return str(getattr(error, "reason", error))
    except (HTTPException, ValueError) as error:
        return type(error).__name__
