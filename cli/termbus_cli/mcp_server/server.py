"""Serving the tools over stdio, with the rules that hold for every call."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import wraps
from importlib.metadata import version
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from termbus import AsyncClient, TermbusError
from termbus_cli.autostart import start_if_needed
from termbus_cli.mcp_server.scope import Scope
from termbus_cli.mcp_server.tools import DEFAULT_WAIT, Tools
from termbus_runtime.background import BackgroundTasks

_CHANGING = ("run", "open_terminal", "exec", "send", "stop", "task", "stack")
_READING = ("screen", "read", "wait", "list")
_INSTRUCTIONS = (
    "Terminals and commands that outlive this conversation, and that the user can watch and take over. "
    "A target is a run's name or id. Use `list` to find what an earlier conversation left running."
)
# A tool that has waited for its `wait` has this long to put its reply together.
_REPLY_SECONDS = 1.0


class _StrictServer(MCPServer):
    """The SDK drops an argument that it does not know, and a `send` without its text would still press Enter."""

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        for known in (tool.input_schema["properties"] for tool in await self.list_tools() if tool.name == name):
            if unknown := sorted(arguments.keys() - known):
                raise ToolError(f"{name} has no argument `{unknown[0]}`: use {', '.join(known)}")
        return await super().call_tool(name, arguments, context)


async def serve(scope: Scope) -> None:
    server = _StrictServer("termbus", instructions=_INSTRUCTIONS, version=version("termbus"), log_level="WARNING")
    tasks, starting = BackgroundTasks(), asyncio.Lock()

    def guarded(tool: Callable[..., Awaitable[str]]) -> Callable[..., Awaitable[str]]:
        async def attempt(arguments: dict[str, Any]) -> str | ToolError:
            try:
                async with starting:
                    await asyncio.to_thread(start_if_needed)
                return await tool(**arguments)
            except (TermbusError, OSError) as error:
                return ToolError(str(error))

        @wraps(tool)
        async def call(**arguments: Any) -> str:
            if not 0 <= (wait := arguments.get("wait", DEFAULT_WAIT)) < 1e6:
                raise ToolError("`wait` is a number of seconds, from 0 on")
            # The work is a task of its own, since the library stops what it is starting when it is cancelled.
            work = tasks.start(attempt(arguments))
            await asyncio.wait([work], timeout=wait + _REPLY_SECONDS)
            if not work.done():
                return (
                    f"That takes longer than {wait:g} s, and goes on. Do not repeat it: call `list`, `wait` or `stack`."
                )
            if isinstance(result := work.result(), ToolError):
                raise result
            return result

        return call

    async with AsyncClient() as client:
        tools = Tools(client, scope)
        for name in (*_CHANGING, *_READING):
            tool = getattr(tools, name)
            # Claude Code would show a model the structured content in place of the text.
            server.add_tool(
                guarded(tool),
                description=" ".join(tool.__doc__.split()),
                annotations=ToolAnnotations(read_only_hint=name in _READING),
                structured_output=False,
            )
        await asyncio.to_thread(start_if_needed)
        await server.run_stdio_async()
        # Cancelling a start would stop its run.
        await tasks.finish(_REPLY_SECONDS)
