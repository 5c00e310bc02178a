"""The port of each process in a stack, and the variables that hold them."""

import re
from collections.abc import Mapping

from termbus_contracts.errors import TermbusError
from termbus_contracts.stack_plans import PORT_VARIABLE, PlanStack
from termbus_taskworker.stackplans.free_ports import free_port
from termbus_taskworker.taskfiles.process import HIGHEST_PORT, Process

_REFERENCE = re.compile(rf"\$(\{{)?(PORT|{PORT_VARIABLE}\w+)\b(?(1)\}})", re.ASCII)


class Ports:
    def __init__(self, processes: list[Process], request: PlanStack, environment: Mapping[str, str]) -> None:
        with_port = [process for process in processes if process.rules.port or process.given_port]
        _check_variables(with_port)
        self.automatic = [
            process.name
            for process in with_port
            if process.rules.port == "auto" or (process.given_port and request.auto_ports)
        ]
        self.of = {it.name: _fixed_port(it, environment) for it in with_port if it.name not in self.automatic}
        used = _used_ports(processes, self.of)
        for name in self.automatic:
            if (kept := request.ports.get(name)) and kept not in used:
                self.of[name] = kept
                used.add(kept)
        used.update(request.taken_ports)
        for name in self.automatic:
            self.of[name] = self.of.get(name) or free_port(used)
            used.add(self.of[name])

    def variables(self, key: str) -> dict[str, str]:
        """Those of the whole stack, and PORT if this member of it has one."""
        own = {"PORT": str(self.of[key])} if key in self.of else {}
        return {_variable(name): str(port) for name, port in self.of.items()} | own

    def named_in(self, text: str) -> list[str]:
        """The processes whose port variables a command mentions."""
        return [name for name in self.of if re.search(rf"\b{_variable(name)}\b", text)]


def fill_ports(text: str, variables: Mapping[str, str]) -> str:
    """Fills in $PORT and $TERMBUS_PORT_NAME, with or without braces. Any other `$` is plain text."""

    def value(reference: re.Match[str]) -> str:
        if reference[2] not in variables:
            known = f"there are {', '.join(sorted(variables))}" if variables else "no process has a `port`"
            raise TermbusError("INVALID", f"{reference[0]} is not a port of this stack: {known}")
        return variables[reference[2]]

    return _REFERENCE.sub(value, text)


def _variable(name: str) -> str:
    return PORT_VARIABLE + re.sub(r"[^A-Za-z0-9]", "_", name).upper()


def _check_variables(processes: list[Process]) -> None:
    names: dict[str, str] = {}
    for process in processes:
        if (first := names.setdefault(variable := _variable(process.name), process.name)) != process.name:
            raise process.error(f"the ports of {first!r} and {process.name!r} would both be in {variable}: rename one")


def _fixed_port(process: Process, environment: Mapping[str, str]) -> int:
    try:
        port = process.given_port(environment) if process.given_port else int(process.rules.port or 0)
    except TermbusError as error:
        raise process.error(error.message) from None
    if not 0 < port <= HIGHEST_PORT:
        raise process.error(f"{process.name!r} would get port {port}, which does not exist: change PORT")
    return port


def _used_ports(processes: list[Process], fixed: Mapping[str, int]) -> set[int]:
    """A number in `ready.port` counts too, since the process itself must listen there."""
    owners: dict[int, str] = {}
    for process in processes:
        probed = process.rules.ready.port if process.rules.ready else None
        for port, path in ((fixed.get(process.name), ["port"]), (probed is not True and probed, ["ready", "port"])):
            if port and (first := owners.setdefault(port, process.name)) != process.name:
                raise process.error(f"{first!r} and {process.name!r} are both on port {port}", *path)
    return set(owners)
