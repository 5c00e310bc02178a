"""Arguments that many verbs share, with their completion."""

import math
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from termbus import Client, Handle
from termbus_cli.printing import print_notice
from termbus_cli.safe_text import visible
from termbus_contracts.errors import TermbusError
from termbus_contracts.fields import R, Request
from termbus_contracts.operations.catalog import ListRuns
from termbus_contracts.operations.workspaces import ListWorkspaces
from termbus_contracts.runs import Run

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Completer = Callable[[click.Context, click.Parameter, str], "list[CompletionItem]"]

# Everything after the program's name belongs to the program.
COMMAND_FOLLOWS = {"allow_interspersed_args": False}
_CANDIDATES_SHOWN = 5
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class VerbWithWords(click.Command):
    """A verb with an optional name, and then `words` for a command, which must follow `--`.

    Without that rule, `termbus task clean build` would hand `build` to the command that cleans.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        after_dashes = len(args) - args.index("--") - 1 if "--" in args else 0
        rest = super().parse_args(ctx, args)
        if len(words := list(ctx.params.get("words") or ())) > after_dashes and not ctx.resilient_parsing:
            ctx.fail(f"Got an extra argument, {words[0]!r}. Words for the command go after `--`.")
        return rest


def find_run(client: Client, target: str) -> Run:
    """The run that has this id or name, or else the only one whose id starts with it."""
    try:
        return client.find(target)
    except TermbusError as error:
        # The services are too old to know names, or the text is too long for one.
        if error.code != "INVALID":
            raise
    return find_by_id(client, target)


def find_handle(client: Client, target: str) -> Handle:
    return client.handle(find_run(client, target).id)


def find_by_id(client: Client, id: str) -> Run:
    """The run with this id, or else the only one whose id starts with it."""
    try:
        return client.get(id)
    except TermbusError as error:
        if error.code not in ("NOT_FOUND", "INVALID"):
            raise
        found = (
            client.call(ListRuns(id_prefix=id, limit=_CANDIDATES_SHOWN + 1)).runs if error.code == "NOT_FOUND" else []
        )
    if len(found) == 1:
        return found[0]
    if not found:
        raise TermbusError("NOT_FOUND", f"there is no run with the id {id!r}: see `termbus ls`")
    ids = ", ".join(run.id for run in found[:_CANDIDATES_SHOWN]) + (" and more" if found[_CANDIDATES_SHOWN:] else "")
    raise TermbusError("INVALID", f"{id!r} could be {ids}: give more of the id")


def for_each_run(
    client: Client, targets: Sequence[str], act: Callable[[Run], None], find: Callable[[Client, str], Run] = find_run
) -> bool:
    """Act on each run, going on after an error as `rm` does with files, and return whether there was none."""
    all_succeeded = True
    for target in targets:
        try:
            act(find(client, target))
        except TermbusError as error:
            if error.code == "UNAVAILABLE":
                raise
            print_notice(error.message)
            all_succeeded = False
    return all_succeeded


def completer(request: Callable[[str], Request[R]], choices: Callable[[R], Iterable[tuple[str, str]]]) -> Completer:
    """Completion from the services, which offers nothing if they do not answer at once.

    `request` is given what has been typed so far. `choices` turns its result into values, each with a description.
    """

    def complete(_context: click.Context, _parameter: click.Parameter, start: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        try:
            with Client() as client:
                result = client.call(request(start), retry=0)
        except (TermbusError, OSError):
            return []
        found = [(value, about) for value, about in choices(result) if value.startswith(start)]
        return [CompletionItem(value, help=visible(about)) for value, about in found if value == visible(value)]

    return complete


def _ids(*, live: bool) -> Completer:
    return completer(
        lambda start: ListRuns(["queued", "running"] if live else [], id_prefix=start or None),
        lambda page: [(run.id, f"{run.name} ({run.status})") for run in page.runs],
    )


def _names_and_ids(*, live: bool) -> Completer:
    names = completer(
        lambda start: ListRuns(["queued", "running"] if live else [], search=start or None, named=True),
        # Of several runs with one name, the newest describes it.
        lambda page: sorted({run.name: f"{run.id} ({run.status})" for run in reversed(page.runs)}.items()),
    )
    ids = _ids(live=live)
    return lambda context, parameter, start: [*names(context, parameter, start), *ids(context, parameter, start)]


any_id = _ids(live=False)
any_run = _names_and_ids(live=False)
live_run = _names_and_ids(live=True)
any_workspace = completer(lambda _: ListWorkspaces(), lambda found: [(it.id, it.root) for it in found.workspaces])


class Duration(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "seconds"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value)
        unit = _UNIT_SECONDS.get(text[-1:])
        try:
            seconds = float(text[:-1]) * unit if unit else float(text)
        except ValueError:
            seconds = math.nan
        if not 0 <= seconds < math.inf:
            self.fail(f"{text!r} is not a time such as 30, 0.5, 10m or 2h", param, ctx)
        return seconds


class PastTime(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A Unix time, from a duration before now, an ISO 8601 date with or without its time, or a time of day."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        import datetime

        text, now = str(value), time.time()
        # A bare number is a duration, though ISO 8601 also allows a date with no dashes.
        with suppress(click.BadParameter):
            return max(now - Duration().convert(text, param, ctx), 0)
        with suppress(ValueError, OverflowError, OSError):
            return datetime.datetime.fromisoformat(text).timestamp()
        with suppress(ValueError):
            clock = datetime.time.fromisoformat(text.zfill(len(text) + 1) if text.find(":") == 1 else text)
            today = datetime.datetime.combine(datetime.datetime.fromtimestamp(now, clock.tzinfo), clock)
            return (today if today.timestamp() <= now else today - datetime.timedelta(days=1)).timestamp()
        raise click.BadParameter(f"{text!r} is not a time such as 10m, 14:30, 2026-05-17 or '2026-05-17 14:30'")


since_option = click.option(
    "--since", type=PastTime(), help="Leave out older output. TIME is a duration such as 10m, or a local date or time."
)


def signal_name(text: str) -> Any:
    """`int`, `INT` and `SIGINT` are all SIGINT."""
    from typing import get_args

    from termbus_contracts.fields import Signal

    name = "SIG" + text.upper().removeprefix("SIG")
    if name not in get_args(Signal):
        raise ValueError(f"{text!r} is none of {', '.join(get_args(Signal))}")
    return name


def _variables(_context: click.Context, _parameter: click.Parameter, settings: Sequence[str]) -> dict[str, str]:
    variables = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not name:
            raise click.BadParameter("give NAME=VALUE, or NAME")
        if not equals and name not in os.environ:
            # The error does not repeat the argument, which may be a secret whose NAME= was forgotten.
            raise click.BadParameter("it has no `=`, and is not the name of a variable that is set here")
        variables[name] = value if equals else os.environ[name]
    return variables


env_option = click.option(
    "-e",
    "--env",
    multiple=True,
    metavar="NAME[=VALUE]",
    callback=_variables,
    help="Set a variable. NAME alone passes its value from here, which keeps a secret off the command line.",
)


def _inputs(_context: click.Context, _parameter: click.Parameter, settings: Sequence[str]) -> dict[str, str]:
    parts = [setting.partition("=") for setting in settings]
    if not all(name and equals for name, equals, _ in parts):
        raise click.BadParameter("give NAME=VALUE")
    return {name: value for name, _, value in parts}


input_option = click.option(
    "-i", "--input", "inputs", multiple=True, metavar="NAME=VALUE", callback=_inputs, help="Answer ${input:NAME}."
)
