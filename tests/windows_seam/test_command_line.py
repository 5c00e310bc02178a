"""The command line against a model of cmd.exe's documented rules. Wine's cmd.exe has other rules for `%`."""

import errno
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termbus_workercore.system.windows.command_line import SHELL_FLAGS, command_line

CMD = r"C:\Windows\System32\cmd.exe"
SCRIPT = r"C:\my tools\show.cmd"
VARIABLES = {"PATH": "expanded", "CD": "expanded"}
PIECES = [*'%"\\&|<>^!() \t,;=:~aé', "PATH", "cd", "%PATH%"]


def expand(line):
    """On a command line, a `%` that starts no known name stays, and the search goes on just after it."""
    names = "|".join(VARIABLES)
    return re.sub(f"%({names})(:~,)?%", lambda found: "" if found[2] else "expanded", line, flags=re.IGNORECASE)


def split(line):
    """As the C runtime does it."""
    words, word, quoted = [], None, False
    while line:
        backslashes = len(line) - len(line.lstrip("\\"))
        if line[backslashes : backslashes + 1] == '"':
            word, line = (word or "") + "\\" * (backslashes // 2), line[backslashes + 1 :]
            if backslashes % 2:
                word += '"'
            elif quoted and line.startswith('"'):
                word, line = word + '"', line[1:]
            else:
                quoted = not quoted
        elif line[0] in " \t" and not quoted:
            words, word, line = words if word is None else [*words, word], None, line[1:]
        else:
            word, line = (word or "") + line[0], line[1:]
    return words if word is None else [*words, word]


@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), max_size=5))
def test_each_argument_to_a_script_stays_one_piece_of_text(arguments):
    executable, rest = command_line(SCRIPT, arguments, CMD)
    flags, _, line = rest.partition(' "')
    assert (executable, flags) == (CMD, "/e:on /v:off /d /s /c")
    line = expand(line.removesuffix('"'))
    assert not set("".join(line.split('"')[::2])) & set("&|<>^()"), "cmd.exe would act on this outside quotes"
    assert split(line) == [SCRIPT, *arguments]


def test_a_variable_in_an_argument_is_defused():
    assert command_line("a.cmd", ["%PATH%"], CMD)[1].endswith(' "%%cd:~,%PATH%%cd:~,%""')


@pytest.mark.parametrize("program", ["a.CMD", "a.bat", "a.cmd. ."])
def test_a_script_is_known_by_any_name_that_windows_takes_for_it(program):
    assert command_line(program, [], CMD)[0] == CMD


def test_a_program_is_started_without_cmd():
    assert command_line("a.exe", ["a&b", "%PATH%", 'x "y"'], CMD) == ("a.exe", r'a&b %PATH% "x \"y\""')


def test_a_shell_line_is_passed_untouched():
    assert command_line(CMD, [*SHELL_FLAGS, 'echo "a" & %X%\n'], CMD) == (CMD, '/d /s /c "echo "a" & %X%"')


@pytest.mark.parametrize(
    ("argument", "number"),
    [("a\nb", errno.EINVAL), ("a\rb", errno.EINVAL), ("a" * 8191, errno.E2BIG)],
    ids=["LF", "CR", "long"],
)
def test_what_cmd_would_cut_is_refused(argument, number):
    with pytest.raises(OSError, match="in a file") as raised:
        command_line(SCRIPT, [argument], CMD)
    assert raised.value.errno == number
