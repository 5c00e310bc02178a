"""Named launchers: those in the config, and the built-in ones that are installed."""

import os
from collections.abc import Mapping

from termbus_contracts.config import Config, Profile
from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import ProfileInfo, ProfileList
from termbus_workercore import system
from termbus_workercore.launching.agent_rules import AIDER, CLAUDE, CODEX, GEMINI, OPENCODE

DEFAULT = "default"

_ANTHROPIC = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]
_OPENAI = ["OPENAI_API_KEY"]
_GOOGLE = ["GEMINI_API_KEY", "GOOGLE_API_KEY"]
_ANY_MODEL = [*_ANTHROPIC, *_OPENAI, *_GOOGLE, "OPENROUTER_API_KEY", "DEEPSEEK_API_KEY", "GROQ_API_KEY"]

_BUILT_IN = {
    "bash": Profile("bash", label="Bash"),
    "zsh": Profile("zsh", label="Zsh"),
    "fish": Profile("fish", label="fish"),
    "nu": Profile("nu", label="Nushell"),
    "sh": Profile("sh", label="sh"),
    "pwsh": Profile("pwsh", ["-NoLogo"], label="PowerShell"),
    "powershell": Profile("powershell", ["-NoLogo"], label="Windows PowerShell"),
    "cmd": Profile("cmd", label="Command Prompt"),
    "claude": Profile("claude", pass_env=[*_ANTHROPIC, "CLAUDE_CODE_OAUTH_TOKEN"], label="Claude Code", **CLAUDE),
    "codex": Profile("codex", pass_env=[*_OPENAI, "CODEX_API_KEY"], label="Codex", **CODEX),
    "gemini": Profile("gemini", pass_env=_GOOGLE, label="Gemini CLI", **GEMINI),
    "opencode": Profile("opencode", pass_env=[*_ANY_MODEL, "OPENCODE_API_KEY"], label="OpenCode", **OPENCODE),
    "aider": Profile("aider", pass_env=_ANY_MODEL, label="Aider", **AIDER),
}


def _default(config: Config, inherited: Mapping[str, str]) -> Profile:
    program, *args = [config.shell] if isinstance(config.shell, str) else config.shell or system.user_shell(inherited)
    return Profile(program, args, label="Default shell")


def find_profile(name: str, config: Config, inherited: Mapping[str, str]) -> Profile:
    if profile := config.profiles.get(name) or _BUILT_IN.get(name):
        return profile
    if name == DEFAULT:
        return _default(config, inherited)
    known = ", ".join(profile.name for profile in list_profiles(config, inherited).profiles)
    raise TermbusError("NOT_FOUND", f"there is no profile {name!r}: use one of {known}, or add it to config.toml")


def profiles_with_rules(config: Config) -> list[Profile]:
    """The config's come first. A built-in one is there also if it is not installed, or the config has its name."""
    return [profile for profile in (*config.profiles.values(), *_BUILT_IN.values()) if profile.rules]


def list_profiles(config: Config, inherited: Mapping[str, str]) -> ProfileList:
    installed = {
        name: profile
        for name, profile in _BUILT_IN.items()
        if system.find_program(profile.program, os.curdir, inherited)
    }
    profiles = {DEFAULT: _default(config, inherited)} | installed | config.profiles
    return ProfileList(
        [
            ProfileInfo(name, profile.label or name, [profile.program, *profile.args], default=name == DEFAULT)
            for name, profile in profiles.items()
        ]
    )
