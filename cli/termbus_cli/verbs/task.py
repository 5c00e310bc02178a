"""termbus task"""

import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

import click

from termbus import Client, OlderServices
from termbus_cli import console
from termbus_cli.arguments import VerbWithWords, any_workspace, completer, env_option, input_option, json_option
from termbus_cli.background_run import print_started
from termbus_cli.display import STDERR, STDOUT
from termbus_cli.dry_run import print_dry_run
from termbus_cli.foreground import has_stdin
from termbus_cli.locale_coercion import undo_locale_coercion
from termbus_cli.printing import print_json, print_notice, print_table, terminal_size
from termbus_cli.safe_text import visible
from termbus_cli.task_view.foreground import TaskForeground
from termbus_cli.terminal_relay import relay_terminal
from termbus_cli.viewer import interactive
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import ListTasks, TaskInput, TaskList

T = TypeVar("T")

_any_task = completer(
    lambda _: ListTasks(cwd=os.getcwd(), search_up=True), lambda found: [(it.name, it.command) for it in found.tasks]
)


@click.command("task", cls=VerbWithWords)
@click.argument("name", required=False, shell_complete=_any_task)
@click.argument("words", metavar="[-- ARGS]", nargs=-1, type=click.UNPROCESSED)
@click.option("-b", "--background", is_flag=True, help="Print the run's id and return at once.")
@click.option("-n", "--no-stdin", is_flag=True, help="Do not pass on this command's stdin, and ask for no inputs.")
@input_option
@click.option("--dry-run", is_flag=True, help="Run its `dry_run` command, or else tell what would start.")
@click.option("-C", "--cwd", type=click.Path(file_okay=False), help="Use this folder's tasks.")
@click.option("-w", "--workspace", metavar="ID", shell_complete=any_workspace, help="Use this workspace's tasks.")
@env_option
@json_option
def command(
    name: str | None,
    words: tuple[str, ...],
    background: bool,
    no_stdin: bool,
    inputs: dict[str, str],
    dry_run: bool,
    env: dict[str, str],
    as_json: bool,
    **folder: Any,
) -> None:
    """List the project's tasks, or run one with all that it needs.

    Tasks come from termbus.toml, package.json, .vscode/tasks.json, a Procfile, a Makefile, a justfile and
    pyproject.toml, here or in a folder above, up to the repository's root. ARGS are added to the task's own command.

    At a terminal each step gets a PTY. In a pipe or a file each gets pipes, and stdout has their bytes alone. The exit
    code is as for `run`, or that of the step that failed.

    \b
    Examples:
      termbus task
      termbus task test -- -k login
      termbus task report > out.csv
      termbus task deploy --input stage=test --dry-run
    """
    undo_locale_coercion()
    client = Client()
    search = {} if folder["cwd"] or folder["workspace"] else {"search_up": True}
    if name is None:
        if background or dry_run or inputs:
            raise click.UsageError("Name a task. `termbus task` lists them.")
        _list(_call(client.tasks, folder, search), as_json)
        return
    if as_json and not (background or dry_run):
        raise click.UsageError("--json needs -b or --dry-run: in the foreground, stdout is the task's own.")
    if not no_stdin and os.isatty(0) and os.isatty(STDERR):
        inputs |= {it.name: _ask(it) for it in _task_inputs(client, name, folder | search) if it.name not in inputs}
    asked = folder | {"name": name, "env": env, "args": words, "inputs": inputs}
    if dry_run:
        sys.exit(print_dry_run(_call(client.dry_run_task, asked, search), as_json=as_json))
    asked["cols"], asked["rows"] = terminal_size()
    if background:
        print_started(client, _call(client.start_task, asked, search).run, as_json)
        return
    forward = not no_stdin
    piped_input = forward and has_stdin() and not os.isatty(0)
    # A PTY is one stream that changes bytes, so it stands in only for a terminal that has all three.
    piped = piped_input or not (os.isatty(STDOUT) and os.isatty(STDERR))
    with relay_terminal() if piped else nullcontext() as relay:
        streams = _pipes(piped_input) if piped else {"attached": forward and interactive()}
        if relay:
            streams |= {"tty_socket": relay.path, "tty_stdin": forward and relay.is_stdin}
        task = _call(client.start_task, asked, search | streams)
        sys.exit(TaskForeground(client, task, forward_stdin=forward, piped=piped, relay=relay).show())


def _call(operation: Callable[..., T], asked: dict[str, Any], wanted: dict[str, Any]) -> T:
    """What the user did not ask for is left out if the running services are too old for it."""
    try:
        return operation(**asked, **wanted)
    except OlderServices:
        return operation(**asked)


def _pipes(piped_input: bool) -> dict[str, Any]:
    return {
        "pty": False,
        "backpressure": True,
        "step_backpressure": True,
        "stdin": "pipe" if piped_input else "none",
        "stderr": "stdout" if console.outputs_are_one_file() else "separate",
    }


def _task_inputs(client: Client, name: str, where: dict[str, Any]) -> list[TaskInput]:
    try:
        return client.get_task(name, **where).inputs
    except OlderServices:
        return []


def _ask(wanted: TaskInput) -> str:
    try:
        answer: str = click.prompt(
            visible(wanted.description or wanted.name),
            default=wanted.default or (None if wanted.options else ""),
            type=click.Choice(wanted.options) if wanted.options else None,
            hide_input=wanted.password,
            show_default=bool(wanted.default) and not wanted.password,
            err=True,
        )
    except click.Abort as abort:
        click.echo(err=True)
        if isinstance(abort.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise TermbusError("INVALID", f"the input {wanted.name!r} got no answer, so nothing was started") from None
    return answer


def _list(found: TaskList, as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    if found.tasks:
        rows = [(task.name, task.source, ",".join(task.needs), task.command) for task in found.tasks]
        print_table(("TASK", "SOURCE", "NEEDS", "COMMAND"), rows)
    elif not found.problems:
        print_notice("no tasks here: add [tasks.NAME] to termbus.toml, or see `termbus task --help` for other files")
    for task in found.tasks:
        if task.problem:
            print_notice(f"{task.name} cannot be run: {task.problem}")
    for problem in found.problems:
        print_notice(problem)
