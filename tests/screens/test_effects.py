import pytest

from termbus_ptyworker.screen import Effects
from termbus_ptyworker.screen.effects import MAX_NOTIFICATIONS, MAX_TEXT

REPORTS = {
    "plain \x1b[31mtext": Effects(),
    "\x1b]0;vim; 日本\x07": Effects(title="vim; 日本"),
    "\x1b]2;\x1b\\": Effects(title=""),
    "\x1b]1;icon\x07": Effects(),
    "\x1b]2;cancelled\x18": Effects(),
    "\x1b]7;file://host/home/a%20b/%E6%97%A5#1?\x07": Effects(current_dir="/home/a b/日#1?"),
    "\x1b]7;kitty-shell-cwd://host/100%25\x07": Effects(current_dir="/100%25"),
    "\x1b]7;file:///C:/Users\x1b\\": Effects(current_dir="C:/Users"),
    "\x1b]7;http://host/a\x07\x1b]7;file:///a%00\x07": Effects(),
    "a\x07": Effects(alerts=[("bell", "")]),
    "\x1b]9;3 tests failed\x07": Effects(alerts=[("notification", "3 tests failed")]),
    "\x1b]9;4;1;50\x07\x1b]9;9;C:\\\x07": Effects(),
    "\x1b]777;notify;Build;done; 2 s\x1b\\": Effects(alerts=[("notification", "Build: done; 2 s")]),
    "\x1b]777;preexec\x07": Effects(),
}


@pytest.mark.parametrize(("output", "expected"), REPORTS.items())
def test_a_report_is_given_once_wherever_it_is_split(screen, output, expected):
    data = output.encode()
    for cut in range(len(data)):
        both = [screen.feed(data[:cut]), screen.feed(data[cut:])]
        assert both in ([expected, Effects()], [Effects(), expected])


def test_a_flood_of_alerts_is_bounded(screen):
    effects = screen.feed((b"\x07\x1b]9;" + b"x" * 5000 + b"\x07") * 100)
    assert effects.alerts == [("bell", "")] + [("notification", "x" * MAX_TEXT)] * MAX_NOTIFICATIONS
