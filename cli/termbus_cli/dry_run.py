"""Printing what a dry run found."""

from termbus_cli import console
from termbus_cli.display import STDERR, STDOUT
from termbus_cli.printing import command_line, print_json, print_line, print_notice
from termbus_cli.safe_text import visible
from termbus_contracts.exit_codes import NO_RESULT
from termbus_contracts.operations.tasks import DryRunResult


def print_dry_run(result: DryRunResult, *, as_json: bool) -> int:
    """Print it, and return the exit code."""
    if as_json:
        print_json(result)
    elif result.executed:
        console.write_all(STDOUT, result.stdout)
        console.write_all(STDERR, result.stderr)
        for record in result.records:
            print_json(record, one_line=True)
    else:
        for plan in result.plans:
            print_line(visible(f"{plan.name}: would run {command_line(plan.argv)}"))
            print_line(visible(f"  in {plan.cwd}, on {'a PTY' if plan.pty else 'pipes'}"))
            print_line(visible(f"  program: {plan.program or 'not found'}"))
            if plan.withheld:
                print_line(visible(f"  withheld: {', '.join(plan.withheld)}"))
    for warning in () if as_json else result.warnings:
        print_notice(warning)
    if not result.executed:
        return 0
    return NO_RESULT if result.exit_code is None else result.exit_code
