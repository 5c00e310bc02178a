"""The `inputs` list of tasks.json."""

from typing import Any, Literal

from msgspec import Struct

from termbus_contracts import wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import Label, OsText
from termbus_contracts.operations.tasks import TaskInput

_Scalar = OsText | int | bool


class _Option(Struct):
    value: _Scalar


class _InputConfig(Struct):
    id: Label
    type: Literal["promptString", "pickString", "command"]
    description: str = ""
    default: _Scalar | None = None
    options: list[_Scalar | _Option] = []
    password: bool = False
    command: str = ""


def read_input(declared: Any, name: str) -> TaskInput:
    """Only an input that a task uses is read, so a mistake in another harms nothing."""
    tables = declared if isinstance(declared, list) else []
    # As in VS Code, the last one of an id counts.
    table = next((table for table in tables[::-1] if isinstance(table, dict) and table.get("id") == name), None)
    if table is None:
        raise TermbusError("INVALID", f"${{input:{name}}} is not in the file's `inputs`")
    config = wire.validate(table, _InputConfig, f"the input {name!r} is wrong")
    if config.type == "command":
        return TaskInput(name=name, description=config.description or f"VS Code asks {config.command} for this")
    default = None if config.default is None else _text(config.default)
    if config.type == "promptString":
        return TaskInput(name=name, description=config.description, default=default, password=config.password)
    if not config.options:
        raise TermbusError("INVALID", f"the input {name!r} is a `pickString` with no `options`")
    options = [_text(option.value if isinstance(option, _Option) else option) for option in config.options]
    return TaskInput(name=name, description=config.description, default=default, options=options)


def _text(value: str | int) -> str:
    return value if isinstance(value, str) else str(value).lower()
