"""termbus mcp"""

import asyncio
import os
from importlib.util import find_spec
from pathlib import Path

import click

from termbus_cli.mcp_server.scope import Scope
from termbus_contracts.errors import TermbusError

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("mcp")
@click.option("-C", "--cwd", "folder", type=_FOLDER, default=".", help="The project's folder. [default: this one]")
@click.option(
    "--allow", metavar="RUN", multiple=True, help="Let it also type into and stop the run with this name or id."
)
@click.option("--home", type=click.Path(path_type=Path), help="In place of TERMBUS_HOME, which some clients withhold.")
def command(folder: Path, allow: tuple[str, ...], home: Path | None) -> None:
    """Give a coding agent terminals that you can watch, as an MCP server on stdio.

    The agent can read every run in the project's folder. It can type into and stop only those that were started
    through MCP.

    \b
    Examples:
      claude mcp add termbus -- termbus mcp
      codex mcp add termbus -- termbus mcp --allow api
    """
    if find_spec("mcp") is None or find_spec("mcp.server.mcpserver") is None:
        way = "install termbus[mcp], as with `pipx install --force '.[mcp]'` in its clone"
        raise TermbusError("UNAVAILABLE", f"this needs the MCP SDK, version 2: {way}")
    from termbus_cli.mcp_server.server import serve

    if home:
        os.environ["TERMBUS_HOME"] = str(home.expanduser().absolute())
    asyncio.run(serve(Scope(folder, allow)))
