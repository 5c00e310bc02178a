"""The flags that describe a run, for `run` and `new`."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import click

from termbus.options import RunOptions
from termbus_cli.arguments import Duration, any_run, any_workspace, completer, env_option, signal_name
from termbus_contracts.operations.tasks import ListProfiles

F = TypeVar("F", bound=Callable[..., Any])


_any_profile = completer(lambda _: ListProfiles(), lambda found: [(it.name, it.label) for it in found.profiles])
_FOLDER = click.Path(file_okay=False, readable=False)

_COMMON_FLAGS = (
    click.option("--id", metavar="ID", help="Use this id instead of a generated one."),
    click.option("--name", help="What to call it in lists and tabs."),
    click.option("-p", "--profile", shell_complete=_any_profile, help="Start this launcher, with ARGV added."),
    click.option("-w", "--workspace", metavar="ID", shell_complete=any_workspace, help="Run inside this workspace."),
    click.option("-C", "--cwd", type=_FOLDER, help="Run here, instead of in this folder or the workspace's root."),
    env_option,
    click.option("-u", "--unset", multiple=True, metavar="NAME", help="Remove a variable."),
    click.option("--clear-env", is_flag=True, help="Start from no variables, instead of from this shell's."),
    click.option("--worker-env", is_flag=True, help="Start from the worker's variables, less its secrets."),
    click.option(
        "--pass-env", multiple=True, metavar="NAME", help="Pass this worker variable, even if it is a secret."
    ),
    click.option("--path", multiple=True, type=_FOLDER, help="Put this folder first on PATH."),
    click.option("--cols", type=click.IntRange(1), metavar="N", help="The PTY's first width. [default: as here]"),
    click.option("--rows", type=click.IntRange(1), metavar="N", help="The PTY's first height. [default: as here]"),
    click.option("--no-recording", is_flag=True, help="Make no recording of it."),
    click.option("--elevate", is_flag=True, help="Run it as administrator, with sudo on a PTY."),
    click.option("--worker", metavar="NAME", help="Run it on this worker."),
)
_TASK_FLAGS = (
    click.option("-c", "--shell", metavar="LINE", help="Run one line in the system shell, instead of ARGV."),
    click.option("-t", "--pty", is_flag=True, default=None, help="Give it a terminal, so that it can prompt."),
    click.option("-g", "--group", help="Queue it in this group, which runs one at a time unless configured."),
    click.option("--if-busy", type=click.Choice(["queue", "refuse"]), help="What to do when its group is full."),
    click.option("--priority", type=int, metavar="N", help="In its group, the higher goes first. [default: 0]"),
    click.option("--after", multiple=True, metavar="ID", shell_complete=any_run, help="Start once this has succeeded."),
    click.option("--retries", type=click.IntRange(0), metavar="N", help="Try again up to N times. It gets no stdin."),
    click.option("--timeout", type=Duration(), help="Stop it, or each try, after this long, as in 30, 10m or 2h."),
    click.option(
        "--stop-signal",
        "--stop-signals",
        "stop_signals",
        multiple=True,
        type=lambda text: [signal_name(name) for name in text.split(",")],
        metavar="SIGNAL,...",
        help="The signals that stop it, in order. SIGKILL always comes last.",
    ),
    click.option("--grace", type=Duration(), help="How long each of those signals gets. [default: 3]"),
    click.option("--on-stop", metavar="LINE", help="Run this shell line after any stop, to make things safe."),
    click.option("--fail-on", multiple=True, metavar="TEXT", help="Stop it as failed when its stderr has this text."),
    click.option("--records-from-output", is_flag=True, help="Also take JSON lines in its output as records."),
    click.option("--detached", is_flag=True, help="Let it outlive `termbus down`. Implies -b."),
)


def terminal_flags(function: F) -> F:
    for option in reversed(_COMMON_FLAGS):
        function = option(function)
    return function


def task_flags(function: F) -> F:
    function = terminal_flags(function)
    for option in reversed(_TASK_FLAGS):
        function = option(function)
    return function


def run_options(flags: dict[str, Any], size: tuple[int, int]) -> RunOptions:
    """The library's options for these flags. `size` is for a PTY that was given none."""
    options = dict(flags)
    options["env"] = dict.fromkeys(options.pop("unset")) | options["env"]
    options["recording"] = not options.pop("no_recording")
    options["stop_signals"] = [name for names in options.get("stop_signals", ()) for name in names]
    options["cols"], options["rows"] = options["cols"] or size[0], options["rows"] or size[1]
    return cast(RunOptions, options)
