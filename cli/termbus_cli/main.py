"""Where the `termbus` command starts."""

import sys


def main() -> None:
    if sys.argv[1:] == ["ls"]:
        _list_runs()
        return
    from termbus_cli.group import termbus

    termbus.main(sys.argv[1:], prog_name="termbus", windows_expand_args=False)


def _list_runs() -> None:
    """A plain `ls` has nothing to parse, and importing the parser would be a quarter of its time."""
    import gc
    import os

    # Nothing that this short process imports is garbage, and looking for some costs it a tenth of its time.
    gc.disable()
    from termbus._internal.bus import Bus
    from termbus_cli.listing import print_runs, recent_runs
    from termbus_cli.printing import note
    from termbus_contracts.errors import TermbusError
    from termbus_contracts.operations.catalog import ListRuns

    gc.freeze()
    try:
        with Bus() as bus:
            print_runs(*recent_runs(bus, ListRuns()))
    except TermbusError as error:
        note(error.message)
        sys.exit(1)
    except (BrokenPipeError, KeyboardInterrupt):
        # Python would complain at exit about what it could not flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
