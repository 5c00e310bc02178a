"""The command, folder and environment of one task of tasks.json, for one request."""

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from msgspec import structs

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskDefinition, TaskInput
from termbus_taskworker.taskfiles.package_json import package_manager, script_argv
from termbus_taskworker.taskfiles.task import Invocation
from termbus_taskworker.taskfiles.vscode.quoting import command_line
from termbus_taskworker.taskfiles.vscode.shell_syntax import syntax_of
from termbus_taskworker.taskfiles.vscode.task_config import TaskConfig, text_of
from termbus_taskworker.taskfiles.vscode.variables import Variables
from termbus_workercore import system

# Stands for an input while a listing checks the task.
_ANY_VALUE = "value"


def define(
    config: TaskConfig, folder: Path, find_input: Callable[[str], TaskInput], invocation: Invocation
) -> TaskDefinition:
    def answer(name: str) -> tuple[TaskInput, str]:
        return find_input(name), invocation.inputs.get(name, _ANY_VALUE)

    def public_answer(name: str) -> tuple[TaskInput, str]:
        wanted, value = answer(name)
        return wanted, "" if wanted.password and name in invocation.inputs else value

    variables = Variables(folder, invocation.variables, answer)
    cwd = variables.fill(config.options.cwd or (config.path if config.type == "npm" else ""))
    argv, env = _argv(config, folder / cwd, variables, invocation.args), _env(config, variables)
    public = {name: value for name, value in invocation.variables.items() if not invocation.is_secret(name)}
    public_argv = _argv(config, folder / cwd, Variables(folder, public, public_answer), invocation.args)
    public_env = _env(config, Variables(folder, invocation.variables, public_answer))
    secret_words = [word for word in argv if word not in public_argv]
    passwords = [name for name in env if env[name] != public_env[name] and not invocation.is_secret(name)]
    definition = TaskDefinition(argv=argv, cwd=cwd or None, env=env)
    if not argv:
        return structs.replace(definition, env={name: env[name] for name in env if name not in passwords})
    return _with_secrets_hidden(definition, secret_words, passwords) if secret_words or passwords else definition


def _with_secrets_hidden(definition: TaskDefinition, words: list[str], names: list[str]) -> TaskDefinition:
    """A run's argv is listed and its environment stored, but for variables that are named as secrets.

    So `words` of the argv and the variables `names` are passed in such variables, and a shell puts them back.
    """
    if words and sys.platform == "win32":
        why = "on Windows a secret in an argument would show in listings: let the command read the variable itself"
        raise TermbusError("INVALID", why)
    for name in names:
        if sys.platform == "win32" or not (name.isascii() and name.isidentifier()):
            why = f"a password in the variable {name} would be stored: give it a name that ends in _PASSWORD"
            raise TermbusError("INVALID", why)
    holders = {word: f"ARGUMENT_{number}_SECRET" for number, word in enumerate(definition.argv) if word in words}
    exports = "".join(f'export {name}="${name}_SECRET"; ' for name in names)
    line = " ".join(f'"${holders[word]}"' if word in holders else shlex.quote(word) for word in definition.argv)
    env = {f"{name}_SECRET" if name in names else name: value for name, value in definition.env.items()}
    env |= {name: word for word, name in holders.items()}
    return TaskDefinition(shell=f"{exports}exec {line}", cwd=definition.cwd, env=env)


def _env(config: TaskConfig, variables: Variables) -> dict[str, str | None]:
    return {
        name: variables.fill(value) if isinstance(value, str) else None if value is None else str(value).lower()
        for name, value in config.options.env.items()
    }


def _argv(config: TaskConfig, cwd: Path, variables: Variables, args: list[str]) -> list[str]:
    fill = variables.fill
    if config.type == "npm":
        if not config.script:
            raise TermbusError("INVALID", "an npm task needs a `script`")
        argv = script_argv(package_manager(Path(os.path.normpath(cwd))), fill(config.script), args)
        # VS Code lists `install` among the scripts, but runs `npm install` for it.
        return [argv[0], "install", *args] if config.script == "install" else argv
    if config.type not in ("process", "shell"):
        why = f"tasks of type {config.type!r} need a VS Code extension: only process, shell and npm tasks run here"
        raise TermbusError("INVALID", why)
    if not text_of(config.command):
        if not config.depends_on:
            raise TermbusError("INVALID", "it has neither a `command` for this platform nor `dependsOn`")
        return []
    if config.type == "process":
        return [*(fill(text_of(word)) for word in (config.command, *config.args)), *args]
    shell = config.options.shell
    program = [fill(shell.executable)] if shell.executable else system.user_shell(variables.environment)
    syntax = syntax_of(program[0])
    flags = syntax.flags([fill(flag) for flag in shell.args], bool(shell.executable))
    line = variables.finish_line(command_line(config, variables.fill_for_shell, syntax), syntax.dialect)
    return [*program, *flags, syntax.dialect.with_arguments(line, args) if args else line]
