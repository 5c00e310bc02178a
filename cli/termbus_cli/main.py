"""Where the `termbus` command starts."""

import io
import os
import sys

from termbus_cli.failures import OWN_FAILURE, Interrupted, discard_stdout, discard_unread_output, print_failure
from termbus_cli.quick_imports import quick_imports
from termbus_contracts.errors import TermbusError
from termbus_runtime.utf8_mode import reexec_if_ascii


def main() -> None:
    reexec_if_ascii()
    _fill_closed_streams()
    _print_any_character()
    try:
        match sys.argv[1:]:
            # These have no flags to parse, and importing the parser would add a third to their time.
            case ["ls"]:
                _list_runs()
            case ["run", "--", program, *arguments]:
                _run([program, *arguments])
            case ["run", program, *arguments] if not program.startswith("-"):
                _run([program, *arguments])
            case words:
                _parse_and_invoke(words)
    except Interrupted:
        from termbus_cli import console

        if not console.shell_awaits_sigint():
            raise
        # After an uncaught KeyboardInterrupt, Python runs its exit handlers and then kills itself with SIGINT.
        sys.excepthook = lambda *_: None
        raise KeyboardInterrupt from None
    finally:
        discard_unread_output()


def _fill_closed_streams() -> None:
    """Open the null device for each closed standard stream. A socket would otherwise get its descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def _print_any_character() -> None:
    """A character that a stream's encoding lacks is written as an escape, where Python would raise an error."""
    for stream in (sys.stdout, sys.stderr):
        if not isinstance(stream, io.TextIOWrapper):
            continue
        # On Windows, Python writes to a pipe in the system's old code page.
        if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ:
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        elif stream.errors == "strict" or (stream.errors == "surrogateescape" and stream.encoding != "utf-8"):
            stream.reconfigure(errors="backslashreplace")


def _parse_and_invoke(words: list[str]) -> None:
    with quick_imports():
        from termbus_cli.verb_group import termbus

    try:
        termbus.main(words, prog_name="termbus", windows_expand_args=False)
    except OSError as error:
        # `--help` and `--version` print before any verb is invoked.
        print_failure(error)
        sys.exit(1)


def _list_runs() -> None:
    with quick_imports():
        from termbus import Client
        from termbus_cli.run_list import print_runs, recent_runs
        from termbus_contracts.operations.catalog import ListRuns

    try:
        with Client() as client:
            print_runs(client, *recent_runs(client, ListRuns()))
    except (TermbusError, OSError, KeyboardInterrupt) as error:
        if not isinstance(error, BrokenPipeError | KeyboardInterrupt):
            print_failure(error)
        discard_stdout()
        sys.exit(1)


def _run(argv: list[str]) -> None:
    try:
        with quick_imports():
            from termbus_cli.piped_foreground import run_without_flags

        sys.exit(run_without_flags(argv))
    except BrokenPipeError:
        sys.exit(1)
    except (TermbusError, OSError) as error:
        print_failure(error)
        sys.exit(OWN_FAILURE)
    except KeyboardInterrupt:
        raise Interrupted from None
