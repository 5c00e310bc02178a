"""Keyboard modes from the worker's screen to the user's terminal, and the detach key on its way back."""

import random
from itertools import product

import pytest

from termbus_cli.key_filter import KeyFilter
from termbus_cli.keyboard_guard import KeyboardGuard
from termbus_cli.screen_guard import ScreenGuard
from termbus_cli.viewer import key_byte
from tests.screens.terminals import new_screen
from tests.support.ghostty_terminal import ALT, CAPS_LOCK, CTRL, NUM_LOCK, SHIFT, GhosttyTerminal

REQUESTS = [
    *(f"\x1b[{request}u" for request in (">1", ">3", ">31", ">", "<", "<", "<2", "<99", "=5", "=8;2", "=1;3")),
    *("\x1b[>4;2m", "\x1b[>4;0m", "\x1b[>4m", "\x1b[>4n", "\x1b[?1049h", "\x1b[?1049l", "\x1b[?47;2048h"),
]
MODES = ["", "\x1b[>4;2m", *(f"\x1b[>{flags}u" for flags in range(1, 32))]


class Attached:
    """A terminal behind the command line's guards. It answers what libghostty answers, and then `also_answers`."""

    def __init__(self, users_modes, also_answers=b""):
        self.terminal, self.keyboard = GhosttyTerminal(), KeyboardGuard()
        self.guard, self.keys = ScreenGuard(self.keyboard), KeyFilter(b"", self.keyboard)
        self._answers = [also_answers]
        self.terminal.feed(users_modes)
        self.terminal.on_reply(self._answers.append)

    def write(self, data):
        self.terminal.feed(data)
        assert self.keys.feed(b"".join(self._answers)) == b""
        self._answers.clear()
        self.terminal.feed(self.keyboard.update())


def modes(terminal):
    return terminal.flags, terminal.modifies_other_keys


def test_a_terminal_has_the_programs_modes_from_any_attach_on_and_its_own_afterwards(emulator):
    for seed in range(150):
        seeded = random.Random(seed)
        requests = [request.encode() for request in seeded.choices(REQUESTS, k=16)]
        cut = seeded.randrange(len(requests))
        direct, screen, loaded = GhosttyTerminal(), new_screen(emulator), new_screen(emulator)
        direct.feed(b"".join(requests[:cut]))
        screen.feed(b"".join(requests[:cut]))
        loaded.feed(screen.snapshot())
        outer = Attached("\x1b[?47h\x1b[>16u\x1b[?47l\x1b[>2u\x1b[>4u")
        outer.write(outer.guard.redraw(loaded.snapshot(), 24))
        for request in [b"", *requests[cut:]]:
            direct.feed(request)
            outer.write(outer.guard.show(request))
            assert modes(outer.terminal) == modes(direct), f"seed {seed}"
        outer.write(outer.guard.restore())
        assert (outer.terminal.pop_stack(), outer.terminal.modifies_other_keys) == ([4, 2], False), f"seed {seed}"
        outer.terminal.feed(b"\x1b[?47h")
        assert outer.terminal.pop_stack() == [16], f"seed {seed}"


def test_a_full_reset_clears_the_programs_modes_and_not_the_users(screen):
    outer = Attached("\x1b[>1u")
    screen.feed(b"\x1b[>8u\x1b[>4;2m")
    outer.write(outer.guard.redraw(screen.snapshot(), 24))
    screen.feed(b"\x1bc")
    outer.write(outer.guard.show(b"\x1bc"))
    assert modes(outer.terminal) == (0, False)
    outer.write(outer.guard.redraw(screen.snapshot(), 24))
    assert modes(outer.terminal) == (0, False)
    outer.write(outer.guard.restore())
    assert outer.terminal.flags == 1


def test_the_users_own_modify_other_keys_is_off_while_attached_and_back_afterwards(screen):
    outer = Attached("\x1b[>4;2m", also_answers=b"\x1b[>4;2m")
    outer.write(outer.guard.redraw(screen.snapshot(), 24))
    assert not outer.terminal.modifies_other_keys
    outer.write(outer.guard.restore())
    assert outer.terminal.modifies_other_keys


def test_a_terminal_whose_keys_are_not_forwarded_keeps_its_modes():
    terminal, guard = GhosttyTerminal(), ScreenGuard(KeyboardGuard(forwards_keys=False))
    terminal.feed(guard.redraw(b"\x1b[>1u", 24) + guard.show(b"\x1b[>4;2m\x1b[?1049h\x1b[=9u"))
    assert modes(terminal) == (0, False)


def filtered(name, *reads):
    keys = KeyFilter(key_byte(name), KeyboardGuard())
    return b"".join(map(keys.feed, reads)) + keys.flush(), keys.detached


@pytest.mark.parametrize(
    ("name", "place", "mods", "layout"),
    [
        ("ctrl+]", "]", CTRL, {}),
        ("ctrl+b", "b", CTRL, {}),
        ("ctrl+\\", "\\", CTRL, {}),
        ("ctrl+^", "6", CTRL | SHIFT, {"text": "^"}),
        ("ctrl+_", "-", CTRL | SHIFT, {"text": "_"}),
        ("ctrl+]", "9", CTRL, {"unshifted": "]"}),
    ],
)
def test_the_detach_key_is_found_in_each_mode_however_it_is_split(name, place, mods, layout):
    for mode, locks in product(MODES, (0, CAPS_LOCK, CAPS_LOCK | NUM_LOCK)):
        terminal = GhosttyTerminal()
        terminal.feed(mode)
        typed = terminal.key("x") + terminal.key("x", 0, "RELEASE") + terminal.key("c", CTRL)
        press, release = (terminal.key(place, mods | locks, action, **layout) for action in ("PRESS", "RELEASE"))
        stream = typed + press + release + b"more"
        for cut in range(len(stream)):
            assert filtered(name, stream[:cut], stream[cut:]) == (typed, True), (mode, stream, cut)
        assert filtered(name, typed + release) == (typed, False)
        assert filtered("none", stream) == (stream, False)


@pytest.mark.parametrize(
    "sent", [b"\x1b[27;5;93~", b"\x1b[93;5u", b"\x1b[93;5:2u", b"\x1b[1098::93;5u", b"\x1b[57:93;6u", b"\x1b[27;6;93~"]
)
def test_the_detach_key_is_found_as_other_terminals_and_layouts_send_it(sent):
    assert filtered("ctrl+]", b"a", *(bytes([byte]) for byte in sent)) == (b"a", True)


def test_other_keys_pass_untouched():
    others = (
        b"\x1b[93u\x1b[93;7u\x1b[93:125;6u\x1b[61::93;5u\x1b[193;5u\x1b[93;5~\x1b[27;3;93~\x1b[<0;93;5M\x1b[?1c\x1b"
    )
    assert filtered("ctrl+]", others) == (others, False)
    for mode, (place, mods) in product(MODES, [("]", 0), ("]", ALT), ("b", CTRL)]):
        terminal = GhosttyTerminal()
        terminal.feed(mode)
        sent = terminal.key(place, mods) + terminal.key(place, mods, "RELEASE")
        assert filtered("ctrl+]", sent) == (sent, False)


def test_the_release_of_the_enter_that_attached_is_dropped():
    assert filtered("ctrl+]", b"\x1b[I\x1b[13;1:3u", b"a\x1b[97;1:3u") == (b"\x1b[Ia\x1b[97;1:3u", False)


def test_esc_is_held_only_in_a_mode_where_it_can_start_the_detach_key():
    keyboard = KeyboardGuard()
    keys = KeyFilter(b"\x1d", keyboard)
    assert (keys.feed(b"\x1b"), keys.flush_after, keys.flush(), keys.flush_after) == (b"", 0, b"\x1b", None)
    ScreenGuard(keyboard).show(b"\x1b[>4;2m")
    assert keys.feed(b"\x1b[?1c\x1b") == b""
    assert 0 < keys.flush_after < 0.1
    assert (keys.flush(), keys.feed(b"[27;5;93~"), keys.detached) == (b"\x1b", b"", True)
