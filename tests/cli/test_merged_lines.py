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
