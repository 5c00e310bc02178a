"""termbus workspace"""

import click

from termbus import Client
from termbus_cli.arguments import any_workspace, env_option, json_option
from termbus_cli.background_run import print_started
from termbus_cli.printing import command_line, print_json, print_line, print_table
from termbus_contracts.operations import workspaces
from termbus_contracts.operations.workspaces import Workspace
from termbus_contracts.runs import RunSpec

_id_argument = click.argument("id", shell_complete=any_workspace)


@click.group("workspace", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List, add and remove workspaces, and manage their processes.

    A workspace is a folder that the page may start runs in. It can have one long-running process of its own.

    \b
    Examples:
      termbus workspace
      termbus workspace add ~/src/shop --id shop
      termbus workspace process shop -- npm run dev
      termbus workspace restart shop
    """
    if context.invoked_subcommand is None:
        context.invoke(ls, as_json=as_json)


@command.command()
@json_option
def ls(as_json: bool) -> None:
    """List the workspaces."""
    with Client() as client:
        found = client.call(workspaces.ListWorkspaces()).workspaces
    if as_json:
        print_json(found)
    else:
        rows = [(it.id, "default" if it.default else None, it.root, _process_line(it)) for it in found]
        print_table(("ID", "DEFAULT", "ROOT", "PROCESS"), rows)


@command.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False))
@click.option("--id", metavar="ID", help="Use this id instead of one made from the folder's name.")
@click.option("--default", is_flag=True, help="Make it the default workspace.")
@json_option
def add(folder: str, id: str | None, default: bool, as_json: bool) -> None:
    """Make a folder a workspace, and print its id."""
    with Client() as client:
        added = client.add_workspace(folder, id=id, default=default)
    if as_json:
        print_json(added)
    else:
        print_line(added.id)


@command.command()
@_id_argument
def rm(id: str) -> None:
    """Stop a workspace's runs and forget it. Its folder is not touched."""
    with Client() as client:
        client.call(workspaces.RemoveWorkspace(id))


@command.command()
@_id_argument
def default(id: str) -> None:
    """Make a workspace the default one."""
    with Client() as client:
        client.call(workspaces.UpdateWorkspace(id, default=True))


@command.command()
@_id_argument
@click.argument("argv", nargs=-1, type=click.UNPROCESSED)
@click.option("-c", "--shell", metavar="LINE", help="One line for the system shell, instead of ARGV.")
@click.option("--pipes", is_flag=True, help="Run it on pipes, with stdin open, instead of on a PTY.")
@env_option
@click.option("--none", is_flag=True, help="Remove the process instead.")
def process(id: str, argv: tuple[str, ...], shell: str | None, pipes: bool, env: dict[str, str], none: bool) -> None:
    """Set the command of a workspace's process. This does not start it."""
    if [bool(argv), bool(shell), none].count(True) != 1:
        raise click.UsageError("Give one of a command after --, --shell and --none.")
    spec = RunSpec(argv=list(argv), shell=shell, pty=not pipes, stdin="pipe" if pipes else "none", env=dict(env))
    with Client() as client:
        client.call(workspaces.UpdateWorkspace(id, None if none else spec))


@command.command()
@_id_argument
@json_option
def start(id: str, as_json: bool) -> None:
    """Start a workspace's process unless it is running, and print its run's id."""
    with Client() as client:
        print_started(client, client.call(workspaces.StartProcess(id)), as_json)


@command.command()
@_id_argument
def stop(id: str) -> None:
    """Stop a workspace's process."""
    with Client() as client:
        client.call(workspaces.StopProcess(id))


@command.command()
@_id_argument
@json_option
def restart(id: str, as_json: bool) -> None:
    """Stop a workspace's process, start it again, and print its run's id."""
    with Client() as client:
        print_started(client, client.call(workspaces.RestartProcess(id)), as_json)


@command.command()
@_id_argument
@json_option
def status(id: str, as_json: bool) -> None:
    """Tell how a workspace's process is doing."""
    with Client() as client:
        found = client.call(workspaces.GetProcess(id))
    if as_json:
        print_json(found)
    else:
        print_line(f"{found.run.status} (run {found.run.id})" if found.run else "not started")


def _process_line(workspace: Workspace) -> str | None:
    spec = workspace.process or {}
    return spec.get("shell") or command_line([*filter(None, [spec.get("profile")]), *spec.get("argv", [])])


# People also type the long spellings.
command.add_command(click.Command("list", callback=ls.callback, params=ls.params, help=ls.help, hidden=True))
command.add_command(click.Command("remove", callback=rm.callback, params=rm.params, help=rm.help, hidden=True))
