"""Starting a shell so that it loads one of the scripts beside this file, as well as the user's own start-up files."""

import sys
from collections.abc import Callable
from pathlib import Path

from termbus_contracts.config import Config
from termbus_contracts.launch import LaunchSpec, base_name
from termbus_ptyworker.commands.marks import first_prompt_mark
from termbus_workercore.system.interface import Command

_SCRIPTS = Path(__file__).with_name("scripts")
_LOGIN = frozenset({"-l", "--login", "-il", "-li", "-login"})
_OPTIONS = _LOGIN | {"-i", "--interactive", "-interactive", "-nologo"}


def why_not_integrated(spec: LaunchSpec, argv: list[str], config: Config) -> str | None:
    name, *options = argv
    if spec.kind != "terminal":
        return "it is a task"
    if base_name(name) not in _INJECTORS:
        return f"it runs {base_name(name)}, and not bash, zsh, fish or pwsh"
    if not _OPTIONS.issuperset(map(str.lower, options)):
        return "its shell was given arguments other than -l and -i"
    if not config.shell_integration:
        return "`shell_integration` is off in the config"
    # ConPTY redraws a program's output, so marks do not keep their places in it.
    return "it is on Windows" if sys.platform == "win32" else None


def with_integration(command: Command, secret: str, line_file: Path) -> Command:
    """For a shell about which `why_not_integrated` has nothing to say."""
    return _INJECTORS[base_name(command.argv[0])](command, secret, str(line_file))


def may_be_integrated(argv: list[str]) -> bool:
    """Whether a shell's process still has an option that `with_integration` adds. It adds none for zsh."""
    return not {"--init-file", "--posix", "--init-command", "-NoExit"}.isdisjoint(argv)


def take_key(argv: list[str]) -> bytes:
    """The key that the shell's script binds, which makes it run the line in its line file: Ctrl+Alt+Shift+F12.

    PowerShell would take that for the answer to a query about the cursor, and gets a character for private use.
    """
    return "\ue717".encode() if base_name(argv[0]) == "pwsh" else b"\x1b[24;8~"


def _bash(command: Command, secret: str, line_file: str) -> Command:
    (name, *options), script = command.argv, str(_SCRIPTS / "bash.sh")
    env = _with_settings(command, secret, line_file)
    if _LOGIN.isdisjoint(options):
        return command._replace(argv=[name, "--init-file", script, *options], env=env)
    return command._replace(argv=[name, "--posix", *options], env=_overriding(env, "ENV", script))


def _zsh(command: Command, secret: str, line_file: str) -> Command:
    env = _with_settings(command, secret, line_file)
    return command._replace(env=_overriding(env, "ZDOTDIR", str(_SCRIPTS / "zsh")))


def _fish(command: Command, secret: str, line_file: str) -> Command:
    env = _with_settings(command, secret, line_file) | {"TERMBUS_SHELL_SCRIPT": str(_SCRIPTS / "init.fish")}
    return command._replace(argv=[*command.argv, "--init-command", "source $TERMBUS_SHELL_SCRIPT"], env=env)


def _pwsh(command: Command, secret: str, line_file: str) -> Command:
    script, hooks = _SCRIPTS / "pwsh" / "init.ps1", (_SCRIPTS / "pwsh" / "hooks.ps1").read_text(encoding="utf-8")
    for_init = {"TERMBUS_SHELL_HOOKS": hooks, "TERMBUS_SHELL_FIRST_MARK": first_prompt_mark(secret)}
    env = _with_settings(command, secret, line_file) | for_init
    return command._replace(argv=[*command.argv, "-NoExit", "-File", str(script)], env=env)


def _with_settings(command: Command, secret: str, line_file: str) -> dict[str, str]:
    """Each script removes these from the environment."""
    return command.env | {"TERMBUS_SHELL_SECRET": secret, "TERMBUS_SHELL_LINE_FILE": line_file}


def _overriding(env: dict[str, str], name: str, value: str) -> dict[str, str]:
    """The script puts the user's own value back."""
    return env | ({f"TERMBUS_SHELL_{name}": env[name]} if name in env else {}) | {name: value}


_INJECTORS: dict[str, Callable[[Command, str, str], Command]] = {
    "bash": _bash,
    "zsh": _zsh,
    "fish": _fish,
    "pwsh": _pwsh,
}
