"""One look at a run on a PTY: its terminal's modes, its processes, and only if those leave it open, its screen."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from termbus_contracts.config import Config, Profile
from termbus_contracts.errors import TermbusError, printable
from termbus_contracts.operations.output import ScreenText
from termbus_ptyworker.commands.injection import may_be_integrated
from termbus_ptyworker.run_screen import RunScreen
from termbus_ptyworker.shells import has_line_editor, is_interactive_shell
from termbus_ptyworker.system.interface import Activity, InputMode, Terminal
from termbus_ptyworker.waiting import signs
from termbus_ptyworker.waiting.rules import apply_rules, profile_of, program_name, used_rows
from termbus_ptyworker.waiting.signs import AT_PROMPT, NO_SIGN, PASSWORD, QUIET_SECONDS, SUSPENDED, Sign
from termbus_workercore.launching.profiles import profiles_with_rules
from termbus_workercore.live_run import LiveRun
from termbus_workercore.run.substate import IDLE, WAITING

_MAX_NAME = 64


class Inspector:
    def __init__(self, run: LiveRun, terminal: Terminal, screen: RunScreen, config: Config) -> None:
        self.at_prompt: Callable[[], bool | None] = lambda: None
        """What the run's shell says of itself, if it has integration."""
        self.is_paused: Callable[[], bool] = lambda: False
        """A run that a client has paused waits for that client, and not for a person."""
        self._run = run
        self._terminal = terminal
        self._screen = screen
        self._config = config
        self._profiles = profiles_with_rules(config)
        self._shown: ScreenText | None = None

    async def inspect(self, quiet: float) -> tuple[Sign, str]:
        """The sign, and the name of the program in the foreground. `quiet` is the seconds since input or output."""
        commands = self._terminal.probe.foreground_commands() or [self._run.launch.argv]
        profile = self._profile(commands)
        name = program_name(profile.program if profile else commands[0][0])
        return await self._sign(commands[0], profile, quiet), printable(name[:_MAX_NAME])

    def _profile(self, commands: list[list[str]]) -> Profile | None:
        # Its program may be a wrapper, which has become another by now.
        own = self._config.profiles.get(self._run.spec.profile or "")
        if own in self._profiles and self._terminal.probe.first_is_in_foreground():
            return own
        return profile_of(commands, self._profiles)

    async def _sign(self, argv: list[str], profile: Profile | None, quiet: float) -> Sign:
        probe, mode, task = self._terminal.probe, self._terminal.input_mode(), self._run.spec.kind == "task"
        if self.is_paused():
            return NO_SIGN
        if mode is InputMode.PASSWORD:
            return PASSWORD
        if probe.is_stopped():
            return SUSPENDED if quiet >= QUIET_SECONDS else NO_SIGN
        activity = probe.activity()
        if profile and (sign := await self._by_rules(profile)):
            return sign._replace(may_be_stale=activity is not Activity.READING)
        # A program that waits also runs for a moment now and then, to echo a key or for a timer.
        if activity is Activity.RUNNING and self._run.substate.observed in (IDLE, WAITING):
            activity = Activity.POLLING
        if self._is_at_prompt(argv, mode, activity, quiet):
            return AT_PROMPT
        no_sign = Sign(None) if mode is InputMode.UNKNOWN and self.at_prompt() is None and not profile else NO_SIGN
        # A program with rules draws lines that look like questions, so only what is sure counts for it.
        if profile and activity is not Activity.READING:
            return no_sign
        if quiet < QUIET_SECONDS or not signs.needs_screen(mode, activity, task=task):
            return no_sign
        sign = signs.sign_on_screen(shown, mode, activity, quiet, task=task) if (shown := await self._text()) else None
        return no_sign if sign in (None, NO_SIGN) else sign

    def _is_at_prompt(self, argv: list[str], mode: InputMode, activity: Activity, quiet: float) -> bool:
        own_shell = mode is InputMode.UNKNOWN or self._terminal.probe.first_is_in_foreground()
        said = self.at_prompt() if own_shell else None
        if activity is Activity.RUNNING:
            return False
        if said:
            # The mark that starts a command may still be on its way.
            return mode is InputMode.EDITOR or quiet >= QUIET_SECONDS
        # A shell that has replaced itself, as with `exec bash`, never says that this command has ended.
        if (said is False and may_be_integrated(argv)) or activity is Activity.SLEEPING:
            return False
        if mode is InputMode.UNKNOWN or not is_interactive_shell(argv):
            return False
        # The builtin `read` leaves the terminal in another mode than the shell's line editor does.
        return mode is InputMode.EDITOR if has_line_editor(argv) else activity is not Activity.POLLING

    async def _by_rules(self, profile: Profile) -> Sign | None:
        shown = await self._text() if any(rule.screen for _, rule in profile.rules) else None
        title, seconds = self._run.reporter.state.title or "", self._config.limits.pattern_seconds
        try:
            return await asyncio.to_thread(apply_rules, profile, title, used_rows(shown) if shown else "", seconds)
        except TimeoutError:
            self._profiles.remove(profile)
            cause = f"a pattern took more than {seconds:g} s (limits.pattern_seconds)"
            self._run.reporter.warn(f"the rules for {profile.program} no longer apply to it: {cause}", always=True)
            return None

    async def _text(self) -> ScreenText | None:
        """Asking loads a screen that was unloaded, so it is asked only about new output."""
        if self._shown is None or self._shown.offset != self._run.io.output.end:
            self._shown = None
            with suppress(TermbusError):
                self._shown = await self._screen.text(0, join=False)
        return self._shown
