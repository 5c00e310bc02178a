"""Running a line in a terminal, and waiting for its commands."""

from tests.support.waiting import until


def run(terminal, line):
    result = terminal.exec(line, wait=30)
    assert result.command.ended, terminal.screen().text
    assert (result.command.line, result.truncated) == (line, False)
    return result.output, result.command.exit_code


def ended_commands(terminal, count):
    def ended():
        found = [it for it in terminal.commands() if it.ended]
        return len(found) >= count and found

    return until(ended, f"{count} commands to end")


def type_at_prompt(terminal, keys, **options):
    """A command ends before the next prompt is drawn. Until then a paste has no brackets, Ctrl+D goes to the terminal
    and not to the line editor, and PowerShell can lose keys.
    """
    terminal.wait(timeout=30, until="idle")
    terminal.write(keys, **options)
