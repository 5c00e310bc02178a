"""termbus stack"""

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import click

from termbus import Client, StackNotReady
from termbus_cli.arguments import any_workspace, completer, env_option, json_option, since_option
from termbus_cli.printing import print_notice, terminal_size
from termbus_cli.stack_view.members import members
from termbus_cli.stack_view.place import place_from_flags
from termbus_cli.stack_view.report import print_not_ready, print_stacks, print_status
from termbus_contracts.operations.stacks import GetStack, StackChange

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

F = TypeVar("F", bound=Callable[..., Any])

# What people type who come from foreman, overmind or Compose.
_ALIASES = {"start": "up", "stop": "down", "ps": "status", "list": "ls"}


class _StackVerbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, _ALIASES.get(cmd_name, cmd_name))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in ("connect", "attach") and not ctx.resilient_parsing:
            ctx.fail("Each process is a run: use `termbus attach NAME`.")
        return super().resolve_command(ctx, args)


def _place_options(function: F) -> F:
    cwd = click.option("-C", "--cwd", type=click.Path(file_okay=False), help="Use this folder's stack.")
    workspace = click.option(
        "-w", "--workspace", metavar="ID", shell_complete=any_workspace, help="Use this workspace's stack."
    )
    return cwd(workspace(function))


def _any_process(context: click.Context, parameter: click.Parameter, start: str) -> "list[CompletionItem]":
    given = {name: value for it in (context.parent, context) if it for name, value in it.params.items() if value}
    cwd, workspace = given.get("cwd"), given.get("workspace")
    complete = completer(
        lambda _: GetStack(
            cwd=cwd if workspace else os.path.abspath(cwd or os.curdir),
            workspace=workspace,
            search_up=not (cwd or workspace),
        ),
        lambda status: [(label, it.state) for label, it in members(status).items()],
    )
    return [item for item in complete(context, parameter, start) if item.value not in given.get("names", ())]


_names_argument = partial(click.argument, "names", metavar="[NAME]...", nargs=-1, shell_complete=_any_process)


@click.group("stack", cls=_StackVerbs, invoke_without_command=True)
@_place_options
@json_option
@click.pass_context
def command(context: click.Context, /, **flags: Any) -> None:
    """Bring a project's processes up in order, and keep them up.

    A stack is [processes] in termbus.toml, or else a Procfile.dev or a Procfile: here or in a folder above, up to the
    repository's root. With no verb, this is `status`. Each process is on a terminal, which `termbus attach NAME` opens.

    \b
    Examples:
      termbus stack up
      termbus stack up -b api
      termbus stack logs -f api
      termbus stack restart api
      termbus stack down
    """
    if context.invoked_subcommand is None:
        context.invoke(status, **flags)
    else:
        context.default_map = {context.invoked_subcommand: {name: value for name, value in flags.items() if value}}


@command.command()
@_names_argument()
@click.option("-b", "--background", is_flag=True, help="Return once all are ready, and leave them up.")
@click.option("--persist", is_flag=True, help="Bring it back whenever termbus starts, until it is taken down.")
@click.option("--auto-ports", is_flag=True, help="Give a Procfile's processes free ports, instead of 5000, 5100...")
@env_option
@_place_options
@json_option
def up(
    names: tuple[str, ...], background: bool, cwd: str | None, workspace: str | None, as_json: bool, **options: Any
) -> None:
    """Start the processes, or only these and what they need.

    It shows their output until Ctrl+C, which takes down what it started. A second Ctrl+C kills them. On a stack that is
    up, it changes only what differs from the file.
    """
    if as_json and not background:
        raise click.UsageError("--json needs -b: in the foreground, stdout has the processes' output.")
    from termbus_cli.autostart import start_if_needed

    start_if_needed()
    client, place = Client(), place_from_flags(cwd, workspace)
    if background:
        cols, rows = terminal_size()
        _await_ready(client, lambda: client.stack_up(names, **place, **options, cols=cols, rows=rows), as_json)
        return
    # Importing asyncio would slow the start of every other verb here.
    from termbus_cli.stack_view.foreground import up_in_foreground

    sys.exit(up_in_foreground(client, names, place, options))


@command.command()
@_names_argument()
@_place_options
@json_option
def down(names: tuple[str, ...], cwd: str | None, workspace: str | None, as_json: bool) -> None:
    """Stop the processes, or only these and what needs them.

    Each is stopped after those that need it. This returns once all are gone, with all that they started.
    """
    with Client() as client:
        print_status(client.stack_down(names, **place_from_flags(cwd, workspace)), as_json=as_json)


@command.command()
@_names_argument(metavar="NAME...", required=True)
@_place_options
@json_option
def restart(names: tuple[str, ...], cwd: str | None, workspace: str | None, as_json: bool) -> None:
    """Restart these processes, and wait until they are ready."""
    with Client() as client:
        _await_ready(client, lambda: client.stack_restart(names, **place_from_flags(cwd, workspace)), as_json)


@command.command()
@_names_argument()
@click.option("-f", "--follow", is_flag=True, help="Go on through restarts, until the stack is down.")
@click.option("-n", "--lines", type=click.IntRange(0), metavar="N", help="Start at the last N lines of each process.")
@since_option
@click.option("-t", "--timestamps", is_flag=True, help="Put its time before each line.")
@click.option("--plain", is_flag=True, help="Leave out colours.")
@_place_options
def logs(
    names: tuple[str, ...],
    lines: int | None,
    since: float | None,
    cwd: str | None,
    workspace: str | None,
    **flags: bool,
) -> None:
    """Print the processes' output, merged in time.

    It has all that each has printed since it was brought up, also before a restart. Leaving with Ctrl+C does not touch
    the processes.
    """
    from termbus_cli.log_reading import Selection
    from termbus_cli.stack_view.logs import print_logs

    print_logs(Client(), names, place_from_flags(cwd, workspace), Selection(lines, since), **flags)


@command.command()
@_place_options
@json_option
def status(cwd: str | None, workspace: str | None, as_json: bool) -> None:
    """Tell how each process is doing, and why it last ended."""
    with Client() as client:
        print_status(client.stack_status(**place_from_flags(cwd, workspace)), as_json=as_json)


@command.command()
@json_option
def ls(as_json: bool) -> None:
    """List every stack that has been brought up, and not taken down."""
    with Client() as client:
        print_stacks(client.stack_list(), as_json=as_json)


def _await_ready(client: Client, request: Callable[[], StackChange], as_json: bool) -> None:
    try:
        print_status(request(), as_json=as_json)
    except StackNotReady as error:
        print_status(error.stack, as_json=as_json)
        print_not_ready(client, error.stack)
        sys.exit(1)
    except KeyboardInterrupt:
        print_notice("the processes go on starting: see `termbus stack status`, or stop them with `termbus stack down`")
        raise
