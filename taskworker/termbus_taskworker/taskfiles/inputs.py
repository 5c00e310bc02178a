"""The values of a task's inputs. An error names the input and never its value, which may be a password."""

from collections.abc import Iterable, Mapping

from termbus_contracts.errors import TermbusError
from termbus_contracts.operations.tasks import TaskInput
from termbus_taskworker.taskfiles.task import Task


def inputs_of(steps: Iterable[Task]) -> list[TaskInput]:
    """Each input once, however many steps use it."""
    return list({wanted.name: wanted for step in steps for wanted in step.inputs}.values())


def input_values(inputs: list[TaskInput], given: Mapping[str, str]) -> dict[str, str]:
    names = [wanted.name for wanted in inputs]
    if unknown := [name for name in given if name not in names]:
        known = f"its inputs are {', '.join(names)}" if names else "it takes none"
        raise TermbusError("INVALID", f"it has no input {unknown[0]!r}: {known}")
    return {wanted.name: _value(wanted, given.get(wanted.name)) for wanted in inputs}


def _value(wanted: TaskInput, given: str | None) -> str:
    choice = f"one of {', '.join(map(repr, wanted.options))}"
    if given is not None:
        if wanted.options and given not in (*wanted.options, wanted.default):
            raise TermbusError("INVALID", f"the input {wanted.name!r} must be {choice}")
        return given
    if wanted.default is None:
        advice = f"give --input {wanted.name}=VALUE" + (f", with {choice}" if wanted.options else "")
        raise TermbusError("INVALID", f"the input {wanted.name!r} has no default: {advice}")
    return wanted.default
