from datetime import datetime

from termbus_cli.merged_lines import MergedLines
from termbus_cli.task_view.stages import stages
from termbus_contracts.runs import Run
from termbus_ptyworker.screen.ghostty import GhosttyEmulator
from tests.screens.terminals import new_screen


def test_stages_split_only_where_all_that_follow_wait():
    def split(**needs):
        runs = [
            Run(id=id, name=id, kind="task", pty=False, argv=[], created_at=0, after=list(after))
            for id, after in needs.items()
        ]
        return " ".join("".join(run.id for run in stage) for stage in stages(runs))

    assert split(a="", b="a", c="b") == "a b c"
    assert split(a="x", b="a", c="a", d="bc", e="d") == "a bc d e"
    assert split(a="", b="a", c="", d="bc") == "abc d"


def test_each_line_stands_under_its_name_however_the_output_is_cut():
    pieces = [
        ("a", b"one \x1b[2J\x1b[Hline\r\nname? "),
        ("b", b"\x1b[31m 10%\r 55%\r100%\x1b[m\r\n\x1b]0;title\x07" + b"w" * 50 + b"\n\x1b[m"),
    ]
    for size in (1, 3, 1000):
        lines, screen = MergedLines({"a": "api", "b": "web\n"}), new_screen(GhosttyEmulator, cols=40)
        for id, data in pieces:
            for start in range(0, len(data), size):
                screen.feed(lines.feed(id, "pty", data[start : start + size]))
        above = f"api   | one line\nweb\\n | 100%\nweb\\n | {'w' * 32}\n{'w' * 18}\n"
        assert (screen.view().text.rstrip(), lines.asking) == (f"{above}api   | name?", "a")
        screen.feed(lines.feed("a", "pty", b"me") + lines.end("a") + lines.end("b"))
        assert (screen.view().text.rstrip(), lines.asking) == (f"{above}api   | name? me", None)


def test_a_pipe_gets_whole_plain_lines_however_the_output_is_cut():
    long = b"x" * 5000
    data = b"\x1b[31mred\x1b[m\r\n\r\n1%\r2%\r\r\n\x1b[2J\x0c\xff\n\xc2\x1b[H\x9b2J\n" + long + b"\nlast"
    expected = [b"red", b"", b"2%", b"\xff", "\ufffd2J".encode(), long, b"last"]
    for size in (1, 7, 10_000):
        lines = MergedLines({"a": "api", "b": "worker"}, terminal=False)
        written = lines.feed("b", "stdout", b"half")
        written += b"".join(lines.feed("a", "pty", data[start : start + size]) for start in range(0, len(data), size))
        written += lines.end("a") + lines.end_all()
        assert written == b"".join(b"api | %s\n" % line for line in expected) + b"worker | half\n"


def test_a_run_that_ends_inside_an_escape_sequence_hides_nothing_of_the_next():
    lines = MergedLines({"a": "api"}, terminal=False)
    assert lines.feed("a", "pty", b"\x1b]0;tit") + lines.end("a") + lines.feed("a", "pty", b"up\n") == b"api | up\n"


def test_a_line_without_end_is_broken():
    lines = MergedLines({"a": "api"}, terminal=False)
    assert b"".join(lines.feed("a", "pty", b"x" * 600_000) for _ in range(4)).count(b"\n") == 2


def test_a_line_has_the_time_at_which_it_was_finished():
    lines, noon = MergedLines({"a": ""}, terminal=False, timestamps=True), datetime(2026, 5, 17, 12).timestamp()
    written = lines.feed("a", "pty", b"one\ntw", noon) + lines.feed("a", "pty", b"o\n", noon + 1.25)
    assert written == b"2026-05-17T12:00:00.000 one\n2026-05-17T12:00:01.250 two\n"
