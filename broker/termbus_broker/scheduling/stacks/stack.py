"""The rules for a whole stack: what a request changes, and the order in which processes start and stop. No I/O."""

import time
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from termbus_broker.catalog.stacks import Life, StoredStack
from termbus_broker.scheduling.stacks import transitions
from termbus_broker.scheduling.stacks.transitions import AT_REST, LIVE_STATES, goal
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.operations.stacks import BEING_STOPPED, ProcessInfo, StackStatus
from termbus_contracts.stack_plans import TASK_PREFIX, ProcessPlan

# A retry comes within seconds.
_MAX_REQUEST_KEYS = 16


class Stack(StoredStack):
    @property
    def taken_down(self) -> bool:
        return not self.settings.request

    @property
    def is_up(self) -> bool:
        """Whether it has its plans whole: it has not been taken down, and is not waiting to be brought back."""
        return not (self.taken_down or self.settings.resume)

    def is_repeat(self, request_key: str) -> bool:
        return request_key in self.settings.request_keys

    def remember(self, request_key: str) -> None:
        keys = [*self.settings.request_keys, request_key][-_MAX_REQUEST_KEYS:]
        self.settings = replace(self.settings, request_keys=keys)

    def processes(self, names: Collection[str] = ()) -> list[str]:
        """The keys for these names, or else those of all its processes."""
        known = [key for key, plan in self.plans.items() if plan.kind == "process"]
        keys = [name if name in self.plans else TASK_PREFIX + name for name in names]
        if unknown := [name for name, key in zip(names, keys, strict=True) if key not in self.plans]:
            cause = f"the stack in {self.root} has no process {unknown[0]!r}"
            raise TermbusError("NOT_FOUND", f"{cause}: use one of {', '.join(known)}")
        return keys or known

    def with_needs(self, keys: Iterable[str]) -> list[str]:
        found = list(dict.fromkeys(keys))
        for key in found:
            found += [needed for needed in self._needs(key) if needed not in found]
        return found

    def with_dependants(self, keys: Iterable[str]) -> list[str]:
        found = list(dict.fromkeys(keys))
        for key in found:
            found += [later for later, plan in self.plans.items() if key in plan.needs and later not in found]
        return found

    def change_plans(self, plans: list[ProcessPlan]) -> None:
        """Restart what its files have changed, and stop what has left them. Background tasks are not in those plans."""
        background = [key for key, plan in self.plans.items() if plan.kind == "background" and self.is_up]
        kept = {key: self.plans[key] for key in self.with_needs(background)}
        before, self.plans = self.plans, kept | {plan.key: plan for plan in plans}
        self.plans = {plan.key: plan for plan in plans} | self.plans
        for key, life in self.lives.items():
            if key not in self.plans:
                self.lives[key] = transitions.stop(life)
            elif key in before and before[key].digest != self.plans[key].digest and goal(life) != "stopped":
                self.lives[key] = transitions.start(life, self.plans[key], life.request_key)
        self.add_plans(plans)

    def add_plans(self, plans: list[ProcessPlan]) -> None:
        for plan in plans:
            self.plans.setdefault(plan.key, plan)
            self.lives.setdefault(plan.key, Life())

    def start(self, keys: Iterable[str], request_key: str | None) -> None:
        """Start those that are at rest, and what they need. A task runs again only for a process that starts afresh."""
        wanted = self.with_needs(keys)
        resting = [key for key in wanted if goal(self.lives[key]) in AT_REST]
        fresh = self.with_needs(key for key in resting if self.plans[key].kind != "task")
        # One that could not have started without this request counts as started by it, so Ctrl+C takes it down too.
        for key in wanted:
            if self._is_stuck(key):
                self.lives[key] = replace(self.lives[key], request_key=request_key)
        for key in resting:
            if key in fresh or not self.is_satisfied(key):
                self.lives[key] = transitions.start(self.lives[key], self.plans[key], request_key)
        for key in wanted:
            self.lives[key] = transitions.try_now(self.lives[key])

    def restart(self, keys: Collection[str], request_key: str) -> None:
        for key in keys:
            self.lives[key] = transitions.restart(self.lives[key], None, request_key)
        self.start(keys, request_key)

    def on_files_changed(self, key: str, paths: list[str], now: float) -> None:
        """The change may also be the repair of a task that the process needs."""
        if key in self.plans and paths and goal(self.lives[key]) != "stopped":
            self.lives[key] = transitions.on_files_changed(self.lives[key], paths, now)
            for needed in self.with_needs([key]):
                if self.plans[needed].kind == "task" and self.lives[needed].state == "failed":
                    self.lives[needed] = transitions.restart(self.lives[needed], None)

    def stop(self, keys: Iterable[str]) -> None:
        """Also the tasks that only they were waiting for."""
        for key in keys:
            self.lives[key] = transitions.stop(self.lives[key])
        needed = self.with_needs(self.wanted())
        for key in self.lives:
            if key not in needed:
                self.lives[key] = transitions.stop(self.lives[key])

    def wanted(self) -> list[str]:
        """The processes and background tasks that nobody has stopped."""
        return [key for key, plan in self.plans.items() if plan.kind != "task" and goal(self.lives[key]) != "stopped"]

    def take_down(self) -> None:
        """Stop everything, and forget the environment, which can hold secrets."""
        self.stop(self.lives)
        self.settings = replace(self.settings, request={}, persist=False, resume=[], watched_until=None, warnings=[])
        self.plans = {key: replace(plan, spec=replace(plan.spec, env={})) for key, plan in self.plans.items()}

    def may_start(self, key: str) -> bool:
        if self.lives[key].state != "blocked" or not all(map(self.is_satisfied, self._needs(key))):
            return False
        # An edit can give it the port of a process that the same edit stops or restarts.
        held = {port for life in self.lives.values() if life.state == "stopping" for port in life.ports}
        return held.isdisjoint(self.plans[key].needs_free_ports)

    def may_stop(self, key: str) -> bool:
        """One that is being taken down waits for those that need it. One that is being restarted does not."""
        life = self.lives[key]
        if life.state != "stopping" or life.after_stop != "stopped":
            return life.state == "stopping"
        return not any(self.lives[later].state == "stopping" for later in self.with_dependants([key])[1:])

    def is_satisfied(self, key: str) -> bool:
        """Whether what needs it may start."""
        life = self.lives[key]
        return life.state in ("ready", "scheduled") or (life.state == "exited" and life.was_ready)

    def obstacle(self, key: str) -> str | None:
        """The process, this or one that it needs, that keeps it from getting ready until a person does something."""
        waiting = [key]
        for it in waiting:
            life = self.lives[it]
            if not self.is_satisfied(it) and (life.state in AT_REST or life.overdue):
                return it
            if life.state in ("blocked", "restarting"):
                waiting += [needed for needed in self._needs(it) if needed not in waiting]
        return None

    def describe_obstacle(self, key: str) -> str:
        life = self.lives[key]
        ending = {"stopped": "is stopped", "failed": "has failed"}.get(life.state, "has not got ready")
        return f"{self.plans[key].name}, which {ending}" + (f": {life.message}" if life.message else "")

    def status(self) -> StackStatus:
        infos = {key: self._info(key) for key in self.plans}
        return StackStatus(
            root=printable(self.root),
            processes=[info for key, info in infos.items() if self.plans[key].kind == "process"],
            tasks=[info for key, info in infos.items() if self.plans[key].kind != "process"],
            up=any(map(self._is_active, self.lives)),
            persist=self.settings.persist,
            warnings=self.settings.warnings,
        )

    def _needs(self, key: str) -> list[str]:
        return self.plans[key].needs if key in self.plans else []

    def _is_stuck(self, key: str) -> bool:
        """Whether it waits for something that has failed or is stopped."""
        obstacle = self.obstacle(key) if self.lives[key].state == "blocked" else None
        return obstacle is not None and self.lives[obstacle].state in AT_REST

    def _is_active(self, key: str) -> bool:
        state = self.lives[key].state
        if state in ("failed", "exited") or self._is_stuck(key):
            return bool(self.plans[key].watch)
        return state != "stopped"

    def _info(self, key: str) -> ProcessInfo:
        plan, life = self.plans[key], self.lives[key]
        state: str = life.state
        message = life.message
        if state == "stopping" and life.after_stop == "blocked":
            state = "restarting"
        elif state == "stopping":
            # It is not at rest until its tree is gone.
            state, message = "ready" if life.was_ready else "starting", message or BEING_STOPPED
        elif state == "scheduled" and life.due_at:
            due = time.strftime("next at %Y-%m-%d %H:%M:%S", time.localtime(life.due_at))
            message = f"{due}; last {message}" if message else due
        elif state == "blocked":
            message = self._waits_for(key) or message
        restarts = 0 if plan.schedule else max(life.starts - 1, 0)
        return ProcessInfo(
            name=printable(plan.name),
            state=state,
            run=life.run,
            restarts=restarts,
            port=plan.port,
            message=message and printable(message),
        )

    def _waits_for(self, key: str) -> str | None:
        if (obstacle := self.obstacle(key)) not in (None, key):
            return f"it needs {self.describe_obstacle(str(obstacle))}"
        pending = [self.plans[needed].name for needed in self._needs(key) if not self.is_satisfied(needed)]
        return f"it waits for {', '.join(pending)}" if pending else None

    def drop_removed(self) -> None:
        """Forget each process that has left the files, once its run has ended."""
        self.lives = {key: life for key, life in self.lives.items() if key in self.plans or life.state in LIVE_STATES}
