import random
import re

import pytest
from pyghostty import GhosttyError

from termbus_ptyworker.screen.avt import AvtEmulator
from termbus_ptyworker.screen.ghostty import GhosttyEmulator
from termbus_ptyworker.screen.libghostty import NativeTerminal
from tests.screens.captures import SCRIPTS, capture
from tests.screens.terminals import cut_cases, failures, judge, new_screen

# What a viewer that fell behind may have seen last.
STALE = b"old\r\n" * 30 + b"\x1b]2;old\x07\x1b[?1049h\x1b[?25l\x1b[?1003h\x1b[20h\x1b[2;3r\x1b[41m\x1b(0\x1b]2;cut"
# Combining marks, and inverse video or underline on the remaining half of a wide character.
BEYOND_AVT = re.compile("[\u0301\u0308\u200d\ufe0f]|\x1b\\[[47]m")
SMALL = {"cols": 10, "rows": 4, "scrollback": 50}

# Each is cut at every byte.
SITUATIONS = {
    "a pending wrap": "012345678 \x1b[31mx",
    "erasing with a wrap pending": "0123456789\x1b[Ka\r\n0123456789\x1b[0Kb\x1b[H0123456789\x1b[Jc",
    "a wide character that wraps": "\r\n\r\n012345678日本語\r\n\r\n\r\n\r\n",
    "a line from the scrollback into the screen": "x" * 55,
    "blank rows in the scrollback": "\r\n\r\na" + "\r\n" * 7,
    "colours": "\x1b[1;3;4;9;38;2;1;2;3;48;5;200ma\x1b[0;44m\x1b[K\r\n\x1b[mb\r\n\r\n\r\n",
    "the saved cursor": "\x1b[2;3H\x1b[32m\x1b7\x1b[m\x1b[Ha\x1b8b",
    "both buffers": "1\r\n2\r\n3\r\n4\r\n5\x1b[?1049h\x1b[Ha\x1b7\r\nb\x1b8c\x1b[?1049l6",
    "margins and origin mode": "\x1b[2;3r\x1b[?6ha\r\nb\r\nc\x1b[Hd",
    "each buffer's margins": "\x1b[2;3r\x1b[?1049h\x1b[3Ha\n\x1b[?1049l\x1b[3Hb\nc",
    "modes": "\x1b[?1;1000;1002;1006;2004h\x1b[?25l\x1b=\x1b[5 q\x1b[?1003lab\r\x1b[4hc",
    "keyboard modes, which xterm.js ignores": "a\x1b[>1u\x1b[?47h\x1b[=2u\x1b[?47l\x1b[>4;2mb\x1b[?1049hc",
    "a soft reset": "\x1b[?1;2004h\x1b[?25l\x1b[2;3r\x1b[31mab\x1b[!pc",
    "a full reset": "a\x1b[?1049;1000h\x1b]2;t\x07\x1bcb",
    "titles": "\x1b]2;一\x07\x1b[22t\x1b]0;two\x1b\\\x1b[23t",
    "tab stops": "\x1b[3g\x1b[4G\x1bH\r\ta",
    "line drawing": "\x1b(0lq\x1b(Bk",
    "erasing the scrollback": "1\r\n2\r\n3\r\n4\r\n5\x1b[3J6",
    "odd sequences": "ab\x1b[1\r;2Hc\x1b[3\x18d\x9b32me\x1bPq#0\x1b\\f\x1b[6n\x07",
}


@pytest.fixture(scope="module", params=SCRIPTS, ids=lambda script: script.__name__)
def captured(request, tmp_path_factory):
    return capture(request.param, tmp_path_factory.mktemp("capture"))


@pytest.fixture
def stream(captured, emulator):
    return BEYOND_AVT.sub("", captured.decode()).encode() if emulator is AvtEmulator else captured


def seeded_cuts(stream):
    """Some anywhere, some inside escape sequences, and some inside characters."""
    seeded = random.Random(3)
    inside_sequences = [found.start() + 2 for found in re.finditer(rb"\x1b[\[\]]", stream)]
    inside_characters = [found.start() for found in re.finditer(rb"[\x80-\xbf]", stream)]
    places = (range(len(stream)), inside_sequences, inside_characters)
    return {cut for candidates in places for cut in seeded.sample(candidates, min(12, len(candidates)))}


def test_a_snapshot_and_the_rest_of_a_real_stream_equal_the_whole(emulator, stream):
    assert failures(cut_cases(emulator, stream, seeded_cuts(stream), stale=STALE)) == {}


def test_a_screen_restored_from_a_checkpoint_holds_the_same_state(emulator, stream):
    cases = cut_cases(emulator, stream, sorted(seeded_cuts(stream))[::3])
    for case in cases:
        restored = new_screen(emulator)
        effects = restored.feed(case["snapshot"])
        assert (effects.replies, effects.alerts) == (b"", [])
        case["snapshot"] = restored.snapshot()
    assert failures(cases) == {}


def test_hidden_state_survives_a_cut_at_any_byte(emulator):
    names, cases = [], []
    for name, text in SITUATIONS.items():
        cuts = range(len(text.encode()) + 1)
        cases += cut_cases(emulator, text.encode(), cuts, stale=STALE, **SMALL)
        names += [(name, cut) for cut in cuts]
    assert {name: found for name, found in zip(names, judge(cases, **SMALL), strict=True) if found} == {}


def test_the_judge_notices_a_wrong_snapshot():
    (case,) = cut_cases(GhosttyEmulator, b"\x1b[?2004h\x1b[31mred", [16])
    wrong = [case["snapshot"].replace(old, new) for old, new in ((b"2004h", b"2004l"), (b"31m", b"32m"))]
    assert all(judge([case | {"snapshot": snapshot} for snapshot in [*wrong, case["snapshot"] + b"\x07"]]))


def test_scrolling_up_adds_nothing_to_the_scrollback():
    stream = b"a\r\nb\r\nc\x1b[2Sd\x1b[2;3r\x1b[2He\x1b[S"
    assert failures(cut_cases(GhosttyEmulator, stream, [len(stream)], **SMALL), **SMALL) == {}


@pytest.mark.parametrize("extra", [b"", b"\x1b[44m\x1b[K\x1b[m", b"\rx\x1b[K", b"\b\b\x1b[K", b"\x1b[3D\x1b[K"])
def test_a_flood_of_erasures_as_from_grep_is_drawn_exactly(emulator, extra):
    lines = (b"x" * (n % 7 + 2) + b"\x1b[01;31m\x1b[Khit\x1b[m\x1b[K." + extra + b"\r\n" for n in range(40))
    stream = b"\n\n\n\n" + b"".join(lines)
    size = SMALL | {"scrollback": 100}
    assert failures(cut_cases(emulator, stream, [len(stream)], **size), **size) == {}


def test_wrapped_lines_are_still_wrapped_after_a_restore(emulator):
    screen, restored = new_screen(emulator, **SMALL), new_screen(emulator, **SMALL)
    lines = ["a" * 25, "b" * 10, "c" * 32, "d" * 12]
    screen.feed("\r\n".join(lines).encode())
    restored.feed(screen.snapshot())
    restored.resize(40, 4)
    assert restored.view(history=50).text.split("\n") == lines


def test_a_snapshot_holds_the_whole_scrollback_and_no_more(emulator):
    screen, restored = new_screen(emulator), new_screen(emulator, scrollback=9000)
    screen.feed(b"".join(b"\r\n\x1b[3%dm%-80d" % (n % 8, n) for n in range(12_000)))
    screen.compress()
    restored.feed(screen.snapshot())
    assert restored.view(history=9000).text.split() == [str(n) for n in range(12_000 - 5024, 12_000)]


def test_changed_colours_are_restored(screen, emulator):
    screen.feed(b"\x1b]4;1;#102030\x07\x1b]11;rgb:f/0/8\x07")
    restored = new_screen(emulator)
    restored.feed(screen.snapshot())
    replies = restored.feed(b"\x1b]4;1;?\x07\x1b]11;?\x07").replies
    assert replies == b"\x1b]4;1;rgb:1010/2020/3030\x07\x1b]11;rgb:ffff/0000/8888\x07"


def test_links_on_the_screen_are_restored():
    screen = new_screen(GhosttyEmulator)
    screen.feed(b"\x1b]8;;http://a/\x07x\x1b]8;;http://b/\x07x\x1b]8;;\x07 y")
    assert b"\x1b]8;;http://a/\x1b\\x\x1b]8;;http://b/\x1b\\x\x1b]8;;\x1b\\ y" in screen.snapshot()


def test_a_cut_inside_an_image_leaves_the_rest_of_it_unprinted(emulator):
    stream = b"a\x1bPq" + b"~" * 50_000 + b"\x1b\\b\x1b]52;c;" + b"A" * 50_000 + b"\x07c"
    cases = cut_cases(emulator, stream, [20_000, 40_000, 70_000, 90_000])
    assert max(len(case["snapshot"]) for case in cases) < 1000
    assert failures(cases) == {}


def test_a_screen_that_ghostty_cannot_copy_still_gives_both_buffers(monkeypatch):
    def refuse(terminal, with_history):
        raise GhosttyError("copying a terminal failed")

    monkeypatch.setattr(NativeTerminal, "copy", refuse)
    stream = b"shell\x1b[?1049h\x1b[Heditor and more"
    assert failures(cut_cases(GhosttyEmulator, stream, [20, 25])) == {}
