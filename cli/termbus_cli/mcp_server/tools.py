"""The tools. Each method's signature and docstring are what a model is shown, so they are short and exact."""

import asyncio
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from termbus import AsyncClient, AsyncHandle, Command, Run, RunOptions, StackNotReady, TermbusError
from termbus_cli.mcp_server import reports
from termbus_cli.mcp_server.reports import REPLY_CHARACTERS
from termbus_cli.mcp_server.scope import ORIGIN, Scope
from termbus_contracts.fields import Signal
from termbus_contracts.operations.catalog import Wait, WaitAny
from termbus_contracts.operations.output import Expect, Read, Seen
from termbus_contracts.runs import describes_terminal

DEFAULT_WAIT = 30.0
# How soon a command that has begun to wait for input is noticed.
_POLL_SECONDS = 0.25
# `send` shows what a program prints until it pauses, or for at most this long.
_QUIET_SECONDS, _ANSWER_SECONDS = 0.3, 2.0
_LISTED_RUNS = 30
# Nobody is there to close a pager.
_NO_PAGER = {"PAGER": "cat", "GIT_PAGER": "cat"}


class Tools:
    def __init__(self, client: AsyncClient, scope: Scope) -> None:
        self._client = client
        self._scope = scope

    async def run(
        self, command: str, cwd: str | None = None, name: str | None = None, wait: float = DEFAULT_WAIT
    ) -> str:
        """Run a line in a /bin/sh of its own, and give its output and exit code. If it has not ended after `wait`
        seconds it goes on, so start a server with wait=0 and a name, and then call `wait` with the text that it prints.
        """
        deadline = time.monotonic() + wait
        handle = await self._client.start(**self._options(name, cwd) | RunOptions(shell=command, pty=True))
        return await self._await_run(handle.run, "waiting", deadline)

    async def open_terminal(self, name: str | None = None, cwd: str | None = None, profile: str | None = None) -> str:
        """Open a shell for `exec`, or find the open one with this name. It keeps its folder and variables, outlives
        this conversation, and the user can watch it and take over. `profile` is bash, zsh, fish or pwsh.
        """
        options = self._options(name, cwd) | RunOptions(kind="terminal", profile=profile)
        run = (await (self._client.find_or_start if name else self._client.start)(**options)).run
        if not self._scope.may_read(run):
            run = (await self._client.start(**options)).run
        return reports.listing(run, may_change=self._scope.may_change(run))

    async def exec(self, terminal: str, line: str, wait: float = DEFAULT_WAIT) -> str:
        """Run a line, or several, in a terminal's shell, and give the output and exit code. It returns early if the
        command asks for input. After `wait` seconds the command goes on: call `wait` for its result.
        """
        deadline = time.monotonic() + wait
        handle = await self._handle(terminal, change=True)
        started = (await handle.exec(line, wait=0, limit=0)).command
        return await self._await_command(handle, started.number, deadline)

    async def send(
        self, target: str, data: str = "", keys: Sequence[str] = (), enter: bool = False, paste: bool = False
    ) -> str:
        """Type into a run, as to answer a prompt, and give what it prints next. `data` goes first, then `keys` such as
        up, tab, escape or ctrl+c, then Enter. With `paste`, the line ends in `data` do not submit it.
        """
        handle = await self._handle(target, change=True)
        offset = await handle.write(data, keys=keys, enter=enter, paste=paste, timeout=_ANSWER_SECONDS)
        await self._expect(Expect(handle.id, idle=_QUIET_SECONDS, timeout=_ANSWER_SECONDS))
        return await reports.run_report(self._client, await handle.refresh(), offset)

    async def screen(self, target: str, history: int = 0, join: bool = True) -> str:
        """What a run's screen shows now, below `history` lines of scrollback. Use it for full-screen programs."""
        handle = await self._handle(target)
        return f"{reports.summary(handle.run)}\n{reports.bounded((await handle.screen(history, join=join)).text)}"

    async def read(self, target: str, offset: int | None = None, limit: int = REPLY_CHARACTERS) -> str:
        """A run's output as plain text: `limit` bytes from `offset` on, or else its head and its tail."""
        run = (await self._handle(target)).run
        if offset is None:
            return await reports.run_report(self._client, run)
        return reports.page_report(run, await self._client.call(Read(run.id, offset, min(limit, REPLY_CHARACTERS))))

    async def wait(
        self,
        target: str,
        text: str | None = None,
        regex: str | None = None,
        until: Literal["ended", "waiting", "idle"] | None = None,
        wait: float = DEFAULT_WAIT,
    ) -> str:
        """Wait until a run has printed `text` or a match of `regex` since its last input, or until it is in a state.
        With none of these: until it ends or asks for input, or in a terminal until its latest command does.
        """
        deadline = time.monotonic() + wait
        handle = await self._handle(target)
        commands = await handle.commands() if handle.run.kind == "terminal" else []
        if text or regex:
            seen = await self._expect(Expect(handle.id, text, timeout=wait, regex=regex))
            if seen and (echoed := _echo_of(commands, seen.offset)):
                seen = await self._expect(
                    Expect(handle.id, text, since=echoed.start_offset, timeout=_left(deadline), regex=regex)
                )
            since = commands[-1].start_offset if commands else 0
            report = await reports.run_report(self._client, await handle.refresh(), since)
            found = f"It has printed {seen.match or text!r}." if seen else "It has not printed that."
            return f"{found}\n{report}"
        if commands and not until:
            return await self._await_command(handle, commands[-1].number, deadline)
        return await self._await_run(handle.run, until or "waiting", deadline)

    async def stop(self, target: str, first_signal: Signal | None = None, wait: float = DEFAULT_WAIT) -> str:
        """End a run or close a terminal, with all that it started. To end only a terminal's command, send ctrl+c."""
        return reports.summary(await (await self._handle(target, change=True)).stop(first_signal))

    async def list(self, search: str | None = None) -> str:
        """This project's terminals and runs: the live ones, and then the newest ended ones."""
        live = await self._client.runs(status=["queued", "running"], search=search, limit=None)
        ended = [run for run in await self._client.runs(search=search, limit=1000) if run.ended]
        live, ended = ([run for run in runs if self._scope.may_read(run)] for runs in (live, ended))
        lines = [reports.listing(run, may_change=self._scope.may_change(run)) for run in live + ended[:_LISTED_RUNS]]
        more = ["Older ones are left out: give `search`."] if len(ended) > _LISTED_RUNS else []
        return reports.bounded("\n".join(lines + more)) or "There are none."

    async def task(
        self,
        name: str | None = None,
        args: Sequence[str] = (),
        inputs: dict[str, str] | None = None,
        cwd: str | None = None,
        wait: float = DEFAULT_WAIT,
    ) -> str:
        """Run one of the project's saved tasks (termbus.toml, package.json, Makefile and more) after what it needs.
        With no name, list them.
        """
        deadline, folder = time.monotonic() + wait, self._scope.working_folder(cwd)
        if name is None:
            return reports.tasks_report(await self._client.tasks(cwd=folder))
        handle = await self._client.start_task(name, cwd=folder, args=args, inputs=inputs, origin=ORIGIN)
        if asking := await self._await_steps(handle.id, deadline):
            return f"{reports.summary(await handle.refresh())}\n{await reports.run_report(self._client, asking)}"
        report = await self._await_run(handle.run, "waiting", deadline)
        if step := (await handle.refresh()).failed_step:
            report += await reports.run_report(self._client, await self._client.get(step))
        return report

    async def stack(
        self,
        action: Literal["status", "up", "down", "restart"] = "status",
        names: Sequence[str] = (),
        cwd: str | None = None,
        wait: float = DEFAULT_WAIT,
    ) -> str:
        """The project's services (termbus.toml's processes, or a Procfile), all or those in `names`. `up` and `restart`
        return once they are ready.
        """
        client, folder = self._client, self._scope.working_folder(cwd)
        status = await client.stack_status(cwd=folder)
        if action == "status":
            return reports.stack_report(status)
        restarted = names or [process.name for process in status.processes if process.state != "scheduled"]
        # `up` restarts what its file has changed, and `down` stops dependants, so both reach beyond `names`.
        for run in await client.runs(status=["queued", "running"], stack=status.root, limit=None):
            if run.process and (action != "restart" or run.process in restarted):
                self._scope.check(run, change=True)
        with suppress(StackNotReady):
            if action == "up":
                await client.stack_up(names, cwd=folder, origin=ORIGIN)
            elif action == "down":
                await client.stack_down(names, cwd=folder)
            else:
                await client.stack_restart(restarted, cwd=folder)
        return reports.stack_report(await client.stack_status(cwd=folder))

    def _options(self, name: str | None, cwd: str | None) -> RunOptions:
        """Some clients give a server almost no environment, so its own is laid over the worker's."""
        env = {variable: value for variable, value in os.environ.items() if not describes_terminal(variable)}
        folder = self._scope.working_folder(cwd)
        return RunOptions(name=name, cwd=folder, env=env | _NO_PAGER, worker_env=True, cols=120, rows=40, origin=ORIGIN)

    async def _handle(self, target: str, *, change: bool = False) -> AsyncHandle:
        run = await self._client.find(target, cwd=self._scope.folder)
        self._scope.check(run, change=change)
        return await self._client.handle(run.id)

    async def _expect(self, request: Expect) -> Seen | None:
        try:
            return await self._client.call(request)
        except TermbusError as error:
            if error.code not in ("TIMEOUT", "CONFLICT"):
                raise
            return None

    async def _await_run(self, run: Run, until: Literal["ended", "waiting", "idle"], deadline: float) -> str:
        try:
            run = await self._client.call(Wait(run.id, _left(deadline), until))
        except TermbusError as error:
            if error.code != "TIMEOUT":
                raise
            run = await self._client.get(run.id)
        return await reports.run_report(self._client, run)

    async def _await_steps(self, task: str, deadline: float) -> Run | None:
        """Wait until a task's steps have ended, or give the one that asks for input first."""
        while steps := await self._client.runs(parent=task, status=["queued", "running"], limit=None):
            try:
                step = await self._client.call(WaitAny([step.id for step in steps], _left(deadline), "waiting"))
            except TermbusError as error:
                if error.code != "TIMEOUT":
                    raise
                break
            if not step.ended:
                return step
        return None

    async def _await_command(self, handle: AsyncHandle, number: int, deadline: float) -> str:
        while not (await handle.command(number, wait=min(_left(deadline), _POLL_SECONDS), limit=0)).command.ended:
            if not _left(deadline) or (await handle.refresh()).substate in ("waiting", "idle"):
                break
        result, run = await asyncio.gather(handle.command(number, limit=REPLY_CHARACTERS), handle.refresh())
        return reports.command_report(run, result)


def _echo_of(commands: Sequence[Command], offset: int) -> Command | None:
    """The command whose typed line, and not its output, ends at or after this offset."""
    unfinished = next((it for it in commands if it.end_offset is None or it.end_offset >= offset), None)
    return unfinished if unfinished and offset <= unfinished.start_offset else None


def _left(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0)
