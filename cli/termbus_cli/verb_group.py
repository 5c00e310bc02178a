"""The verbs of the `termbus` command. A verb's module is imported only when it is used."""

from importlib import import_module
from typing import Any

import click

from termbus_cli.failures import INTERRUPTED, OWN_FAILURE, Interrupted, print_failure
from termbus_cli.quick_imports import quick_imports
from termbus_contracts.errors import TermbusError

SECTIONS = {
    "Start and stop termbus": ("up", "down", "restart", "status", "url", "doctor", "service"),
    "Start something": ("run", "new", "task", "stack", "rerun", "open"),
    "Look at runs": ("ls", "show", "logs", "grep", "wait", "notify", "recording", "activity", "rename"),
    "End runs": ("stop", "kill", "rm"),
    "Use a terminal": ("attach", "exec", "history", "send", "screen", "expect", "resize", "tmux"),
    "Set up": ("workspace", "group", "worker", "profiles", "mcp", "completion"),
    "Run one service in the foreground": ("broker", "ptyworker", "taskworker", "gateway"),
}
VERBS = [verb for verbs in SECTIONS.values() for verb in verbs]

_EXIT_WITH_RUNS_CODE = ("run", "task", "wait", "exec")


class VerbGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return VERBS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        with quick_imports():
            command: click.Command = import_module(f"termbus_cli.verbs.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in VERBS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            hint = "".join(f" Did you mean `termbus {verb}`?" for verb in get_close_matches(args[0], VERBS, 1))
            ctx.fail(f"There is no verb {args[0]!r}.{hint}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, VERBS))
        for title, verbs in SECTIONS.items():
            commands = {verb: command for verb in verbs if (command := self.get_command(ctx, verb))}
            with formatter.section(title):
                formatter.write_dl([(verb.ljust(width), it.get_short_help_str(100)) for verb, it in commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # click ends quietly on this.
            raise
        except (TermbusError, OSError) as error:
            print_failure(error)
            ctx.exit(OWN_FAILURE if ctx.invoked_subcommand in _EXIT_WITH_RUNS_CODE else 1)
        except click.UsageError as error:
            if ctx.invoked_subcommand in _EXIT_WITH_RUNS_CODE:
                error.show()
                ctx.exit(OWN_FAILURE)
            raise
        except KeyboardInterrupt:
            if ctx.invoked_subcommand == "run":
                raise Interrupted from None
            ctx.exit(INTERRUPTED)


@click.group(cls=VerbGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="termbus", message="termbus %(version)s")
def termbus() -> None:
    """Keep terminals and long commands in a local service, and use them from a browser, a shell or a script.

    \b
    Examples:
      termbus up --background        start termbus and open its page
      termbus run -- make test       run a command, and see it in the page too
      termbus attach api --create    use the terminal `api`, which outlives this one
    """
