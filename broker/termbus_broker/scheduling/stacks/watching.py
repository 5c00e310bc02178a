"""Asking a taskworker for the changes to each stack's watched files."""

import asyncio
import time

from msgspec import structs

from termbus_broker.scheduling.stacks.controller import RETRY_SECONDS, StackController
from termbus_broker.scheduling.stacks.stack import Stack
from termbus_broker.transport.worker_pool import WorkerPool
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.stack_plans import AwaitChanges, ProcessPlan
from termbus_runtime.background import BackgroundTasks


class Watches:
    def __init__(self, controller: StackController, pool: WorkerPool, tasks: BackgroundTasks) -> None:
        self._controller = controller
        self._pool = pool
        self._tasks = tasks
        self._watching: dict[str, tuple[dict[str, list[str]], asyncio.Task[None]]] = {}
        for stack in controller.all.values():
            self.update(stack)

    async def prepare(self, stack: Stack, plans: list[ProcessPlan]) -> float | None:
        """Set up the watch for these plans before they are applied, so that a limit refuses them and no change is lost.

        It returns the stack's new `watched_until`. `update` must follow, whatever comes of it.
        """
        globs, (current, _) = _globs(plans), self._watching.get(stack.root, (None, None))
        if not globs or globs == current:
            return stack.settings.watched_until
        self._cancel(stack.root)
        return (await self._pool.ask_any(AwaitChanges(stack.root, globs))).at

    def update(self, stack: Stack) -> None:
        globs = _globs(list(stack.plans.values())) if stack.is_up else {}
        if stack.root in self._watching and self._watching[stack.root][0] != globs:
            self._cancel(stack.root)
        if globs and stack.root not in self._watching:
            self._watching[stack.root] = globs, self._tasks.start(self._watch(stack, globs))

    def _cancel(self, root: str) -> None:
        if root in self._watching:
            self._watching.pop(root)[1].cancel()

    async def _watch(self, stack: Stack, globs: dict[str, list[str]]) -> None:
        since = stack.settings.watched_until
        while True:
            try:
                changes = await self._pool.ask_any(AwaitChanges(stack.root, globs, since))
            except TermbusError as error:
                if error.code == "UNAVAILABLE":
                    await asyncio.sleep(RETRY_SECONDS)
                    continue
                warning = printable(f"its files are not watched until the next `up`: {error.message}")
                stack.settings = structs.replace(stack.settings, warnings=[*stack.settings.warnings, warning])
                del self._watching[stack.root]
                self._controller.reconcile(stack)
                return
            since = changes.at
            if changes.paths:
                stack.settings = structs.replace(stack.settings, watched_until=since)
                for key, paths in changes.paths.items():
                    stack.on_files_changed(key, paths, time.time())
                self._controller.reconcile(stack)


def _globs(plans: list[ProcessPlan]) -> dict[str, list[str]]:
    return {plan.key: plan.watch for plan in plans if plan.watch}
