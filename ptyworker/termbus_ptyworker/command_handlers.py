"""Requests about a terminal's commands."""

import asyncio
import os

from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.operations.commands import Command, CommandList, CommandOutput, Exec, GetCommand, ListCommands
from termbus_ptyworker.commands.output import command_output
from termbus_ptyworker.commands.shell import Shell
from termbus_ptyworker.commands.store import CommandStore
from termbus_ptyworker.pty_run import PtyRun
from termbus_runtime.handler_table import HandlerTable
from termbus_workercore.handlers import RequestContext

HANDLERS = HandlerTable[RequestContext]()


@HANDLERS.register(Exec)
async def exec_line(context: RequestContext, request: Exec) -> CommandOutput:
    if not (line := request.line.replace("\r\n", "\n").rstrip("\n")).strip():
        raise TermbusError("INVALID", "the line is blank")
    if printable(line) != line:
        raise TermbusError("INVALID", "the line is not UTF-8 text")
    # A command such as `exit` ends its run, and a retry must still find it.
    keys = {} if context.running or not context.key else await asyncio.to_thread(_store(context).keys, 0)
    if (number := keys.get(context.key or "")) is None:
        live = context.live
        assert isinstance(live, PtyRun)
        number = await live.typist.start(line, context.key or os.urandom(8).hex())
        if request.pace and (started := live.shell.state.command):
            live.shell.pace(number, started.start_offset)
    return await get_command(context, GetCommand(request.id, number, request.wait, request.limit))


@HANDLERS.register(GetCommand)
async def get_command(context: RequestContext, request: GetCommand) -> CommandOutput:
    files, store, shell = context.files, _store(context), _shell(context)
    if shell and request.ack is not None:
        shell.pace(request.number, request.ack)
    command = shell and shell.state.command
    if shell and command and command.number == request.number and request.wait != 0:
        await shell.until(lambda: shell.state.last_number > request.number or _has_ended(shell), request.wait)
        command = shell.state.command
    if not command or command.number != request.number:
        command = await _stored(store, request)
    return await command_output(command, files.log, store, request.limit)


@HANDLERS.register(ListCommands)
async def list_commands(context: RequestContext, request: ListCommands) -> CommandList:
    latest = (shell := _shell(context)) and shell.state.command
    if latest and latest.number <= request.since + 1:
        return CommandList([latest] if latest.number > request.since else [])
    page = await asyncio.to_thread(_store(context).page, request.since, request.limit)
    if latest and len(page) < request.limit and (not page or page[-1].number == latest.number - 1):
        page.append(latest)
    return CommandList(page)


def _has_ended(shell: Shell) -> bool:
    return shell.state.command is not None and shell.state.command.ended


async def _stored(store: CommandStore, request: GetCommand) -> Command:
    for command in await asyncio.to_thread(store.page, request.number - 1, 1):
        if command.number == request.number:
            return command
    raise TermbusError("NOT_FOUND", f"run {request.id} has no command {request.number}: see `termbus history`")


def _shell(context: RequestContext) -> Shell | None:
    return live.shell if isinstance(live := context.runs.get(context.uid), PtyRun) else None


def _store(context: RequestContext) -> CommandStore:
    return CommandStore(context.files.folder, context.worker.config.limits.terminal_commands)
