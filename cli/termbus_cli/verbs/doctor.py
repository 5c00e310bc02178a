"""termbus doctor"""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files

import click
import tomlkit
from msgspec import to_builtins

from termbus import Client
from termbus._bus.home import Home
from termbus_cli.failures import describe
from termbus_cli.gateway_calls import ask_gateway
from termbus_cli.safe_text import visible
from termbus_cli.verbs.status import collect_status
from termbus_contracts.config import GIB, MIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.catalog import Get, Remove, Wait
from termbus_contracts.operations.output import Expect, GetScreen, ScreenText
from termbus_contracts.operations.process import Input
from termbus_contracts.runs import Run, RunSpec
from termbus_runtime.config import load_config
from termbus_runtime.service_info import find_services
from termbus_supervisor import control

_TIMEOUT_SECONDS = 15.0
# A shell gets this many times env.login_timeout, which is the user's say on how slow their startup files are.
_PROMPT_TIMEOUTS = 4
_POLL_SECONDS = 0.05
_LOW_DISK_BYTES = 100 * MIB
_MARKER = "termbus-is-well"


@click.command("doctor")
@click.pass_context
def command(ctx: click.Context) -> None:
    """Check the installation by really running a terminal and a task.

    If termbus is not running, the checks use one that is started for them in a temporary folder. Exits 1 if any fails.

    \b
    Example:
      termbus doctor
    """
    home = Home.find()
    passed = [_check("config", _config, home), _check("disk", _disk, home), _check("page", _page, home)]
    with _running_home(home) as running:
        checks = {"services": _services, "gateway": _gateway, "task": _task, "terminal": _terminal}
        passed += [_check(name, check, running) for name, check in checks.items()]
    ctx.exit(0 if all(passed) else 1)


def _check(name: str, check: Callable[[Home], str], home: Home) -> bool:
    try:
        verdict, detail = click.style("ok    ", fg="green"), check(home)
        passed = True
    except (TermbusError, OSError) as error:
        verdict, detail, passed = click.style("FAILED", fg="red"), describe(error), False
    click.echo(f"{verdict}  {name:<9} {visible(detail)}")
    return passed


@contextmanager
def _running_home(home: Home) -> Iterator[Home]:
    if find_services(home):
        yield home
        return
    with tempfile.TemporaryDirectory(prefix="termbus-") as folder:
        # The services and every Client find the temporary home through this.
        os.environ["TERMBUS_HOME"] = folder
        temporary = Home.find()
        temporary.config_file.write_text(_terminal_config(home), encoding="utf-8")
        try:
            control.start_in_background(temporary, 0)
            yield temporary
        finally:
            control.take_down(temporary)


def _terminal_config(home: Home) -> str:
    """The settings that decide what a terminal runs, as TOML. None of them names an address, which may be in use."""
    try:
        config = load_config(home)
    except TermbusError:
        # The check of the config has reported it.
        return ""
    settings = {"shell": config.shell, "pass_env": config.pass_env, "env": to_builtins(config.env)}
    return tomlkit.dumps({name: value for name, value in settings.items() if value})


def _config(home: Home) -> str:
    load_config(home)
    return str(home.config_file) if home.config_file.exists() else f"the defaults ({home.config_file} does not exist)"


def _disk(home: Home) -> str:
    free = shutil.disk_usage(next(folder for folder in (home.state, *home.state.parents) if folder.exists())).free
    if free < _LOW_DISK_BYTES:
        raise TermbusError("BUSY", f"only {free // MIB} MiB are free in {home.state}: output may go unlogged")
    return f"{free / GIB:.1f} GiB free in {home.state}"


def _page(home: Home) -> str:
    if not (files("termbus_gateway") / "static" / "index.html").is_file():
        raise TermbusError("NOT_FOUND", "it has not been built: run `npm ci && npm run build` in gateway/web")
    return "built"


def _services(home: Home) -> str:
    status = collect_status(home)
    unhealthy = [f"{it['name']} is {it['health']}" for it in status["services"] if it["health"] != "ok"]
    if problems := [*unhealthy, *status["problems"]]:
        raise TermbusError("UNAVAILABLE", "; ".join(problems))
    return ", ".join(it["name"] for it in status["services"])


def _gateway(home: Home) -> str:
    return f"reaches the broker, version {ask_gateway(home, 'GET', 'api/status')['version']}"


@contextmanager
def _temporary_run(spec: RunSpec) -> Iterator[tuple[Client, Run]]:
    spec.name, spec.cwd = "termbus doctor", "~"
    with Client() as client:
        run = client.call(spec)
        try:
            if run.ended and not run.started_at:
                raise TermbusError("INVALID", run.message or run.status)
            yield client, run
        finally:
            client.call(Remove(run.id, force=True))


def _task(_home: Home) -> str:
    with _temporary_run(RunSpec(shell=f"echo {_MARKER}&& exit 7")) as (client, run):
        client.call(Expect(run.id, text=_MARKER, timeout=_TIMEOUT_SECONDS))
        if (ended := client.call(Wait(run.id, _TIMEOUT_SECONDS))).exit_code != 7:
            raise TermbusError("INTERNAL", f"it should have exited with 7, and ended {ended.status}: {ended.message}")
    return "its output and its exit code came back"


def _terminal(home: Home) -> str:
    seconds = _PROMPT_TIMEOUTS * load_config(home).env.login_timeout
    # Wide enough that a prompt and the typed line never wrap.
    with _temporary_run(RunSpec(kind="terminal", cols=500)) as (client, run):
        shell, deadline = run.argv[0], time.monotonic() + seconds
        # A prompt may be empty, so after half of the time the command is typed anyway.
        screen = _watch_screen(client, run, lambda it: it.alternate or it.cursor.x > 0, deadline - seconds / 2)
        if screen.alternate:
            # A line typed here could go to a session that is in use, as when the rc file attaches tmux.
            return f"{shell} started a full-screen program, so nothing was typed into it"
        # The terminal echoes this whatever the shell is doing. Only a shell that runs it prints the marker by itself.
        # The leading space keeps it out of most histories.
        client.call(Input(run.id, f" echo {_MARKER}\r".encode()))
        screen = _watch_screen(client, run, _shows_marker, deadline)
        if not _shows_marker(screen):
            raise TermbusError(
                "TIMEOUT",
                f"{shell} did not reach a prompt and run a command in time, and has been stopped: look in its startup "
                "files for what waits or asks, or raise env.login_timeout",
            )
    return f"{shell} reached its prompt and ran a command"


def _shows_marker(screen: ScreenText) -> bool:
    return any(line.rstrip().endswith(_MARKER) and "echo" not in line for line in screen.text.splitlines())


def _watch_screen(client: Client, run: Run, condition: Callable[[ScreenText], bool], deadline: float) -> ScreenText:
    """The first screen that meets the condition, or the last one by the deadline. Raises if the run ends instead."""
    while not condition(screen := client.call(GetScreen(run.id))) and time.monotonic() < deadline:
        if (now := client.call(Get(run.id))).ended:
            raise TermbusError("INVALID", f"{run.argv[0]} ended before it ran a command ({now.status})")
        time.sleep(_POLL_SECONDS)
    return screen
