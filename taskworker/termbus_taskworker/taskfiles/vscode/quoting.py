"""The command line of a shell task, quoted as VS Code quotes it."""

from collections.abc import Callable

from termbus_taskworker.taskfiles.vscode.shell_syntax import POSIX, ShellSyntax, in_double_quotes
from termbus_taskworker.taskfiles.vscode.task_config import QuotedString, TaskConfig, text_of


def command_line(config: TaskConfig, fill: Callable[[str], str], syntax: ShellSyntax = POSIX) -> str:
    written = text_of(config.command)
    # A command of several words with no `args` is a whole shell line. A single word is quoted like an argument, since a
    # variable may put a space into it.
    if (
        not config.args
        and not isinstance(config.command, QuotedString)
        and len(syntax.quoted_or_escaped.sub("_", written).split()) > 1
    ):
        return fill(written)
    line = " ".join(_quoted(word, fill(text_of(word)), syntax) for word in (config.command, *config.args))
    return syntax.call_operator + line if line.startswith(("'", '"')) else line


def _quoted(word: object, text: str, syntax: ShellSyntax) -> str:
    if not isinstance(word, QuotedString):
        # Only a bare space calls for quotes, so `&&`, `*.c` and `$HOME` keep their meaning.
        already = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
        return syntax.strong(text) if " " in syntax.quoted_or_escaped.sub("", text) and not already else text
    if word.quoting == "escape":
        return syntax.escape(text)
    return in_double_quotes(text) if word.quoting == "weak" else syntax.strong(text)
