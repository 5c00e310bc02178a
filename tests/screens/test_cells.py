"""What was on a screen or in its scrollback comes back from a snapshot, cell for cell."""

import json
import random

import pytest
from pyghostty import ffi, lib

from termbus_ptyworker.screen.ghostty import GhosttyEmulator
from tests.screens.terminals import cut_cases, judge, new_screen

SIZE = {"cols": 10, "rows": 4, "scrollback": 200}


def link(text, address="http://a/", parameters=""):
    return f"\x1b]8;{parameters};{address}\x1b\\{text}\x1b]8;;\x1b\\"


CELLS = {
    "a link": f"a {link('link')} b",
    "links side by side": link("xx") + link("xx", "http://b/?q=1;2") + link("日\u0301", "http://c/é"),
    "a link with an id": f"{link('a', parameters='id=1')} {link('b', parameters='id=2')}",
    "a coloured link that wraps": "ab" + link("\x1b[31mover three rows of cells\x1b[m"),
    "underlines": "\x1b[4ma\x1b[4:2mb\x1b[4:3;58;5;9mc\x1b[4:4;58;2;1;2;3md\x1b[4:5me\x1b[m",
    "attributes": "".join(f"\x1b[{number}mx\x1b[m" for number in (1, 2, 3, 5, 7, 8, 9, 53)),
    "a row of background": "\x1b[44m\x1b[K\x1b[m\r\n\x1b[48;2;1;2;3m\x1b[2K\x1b[m",
    "erased cells": "abcdefgh\x1b[3G\x1b[42m\x1b[2X\x1b[7G\x1b[43m\x1b[K\x1b[m",
    "cells that a tab skipped": "\x1b[4;31;42ma\tb\x1b[m",
    "cells that the cursor skipped": "\x1b[7ma\x1b[3C\x1b[mb",
    "coloured spaces": "\x1b[31;4m  \x1b[0;45m  \x1b[m",
    "a background that wraps": "\x1b[41m0123456789ab\x1b[m\x1b[K",
    "a wide character that wraps": "012345678日本語",
    "a wide character that wraps in a link": link("012345678日本語"),
    "combining marks": "e\u0301e\u0308\u0301e " + link("e\u0301e\u0308"),
    "protected cells": 'a\x1b[1"qbc\x1b[0"qd',
    "a full row": link("0123456789") + "\r\nnext",
}
# Where the cells are when the snapshot is taken. Long stretches of plain rows are read in another way than the rest.
PLACES = {
    "on the screen": "{}",
    "half scrolled off": "{}\r\n\r\n\r\n",
    "in the scrollback": "{}" + "\r\n" * 6,
    "among plain rows": "plain\r\n" * 20 + "{}" + "\r\nplain" * 20,
    "behind the alternate screen": "{0}\r\n\r\n\r\n\r\n{0}\x1b[?1049h",
    "on the alternate screen": "\x1b[?1049h{}",
}


def differences(streams):
    """For each stream, what is wrong with its snapshot, and with that of a screen that was loaded from the snapshot."""
    names, cases = [], []
    for name, text in streams.items():
        (case,) = cut_cases(GhosttyEmulator, text.encode(), [len(text.encode())], **SIZE)
        loaded = new_screen(GhosttyEmulator, **SIZE)
        loaded.feed(case["snapshot"])
        names += [name, (name, "loaded")]
        cases += [case, case | {"snapshot": loaded.snapshot()}]
    return {name: found[0] for name, found in zip(names, judge(cases, exact=True, **SIZE), strict=True) if found}


def test_each_kind_of_cell_comes_back_from_each_place():
    streams = {(kind, place): PLACES[place].format(CELLS[kind]) for kind in CELLS for place in PLACES}
    assert differences(streams) == {}


def test_random_lines_come_back():
    pens = [f"\x1b[{pen}m" for pen in ("", "", "", "1;31", "42", "7", "4:3;58;5;2", "38;2;1;2;3")]
    usual = [*pens, "a", "some text", " ", "@", "e\u0301", "\x1b[m日本", *["\x1b[m\r\n"] * 6]
    rare = [link("link"), "\x1b[K", "\r\n\x1b[3Cx", "\r\n.\t.", "\r\n"]
    streams = {}
    for seed in range(60):
        seeded = random.Random(seed)
        streams[seed] = "".join(seeded.choices(usual * (seed % 10 + 1) + rare, k=200))
    assert differences(streams) == {}


@pytest.mark.parametrize("below", range(7))
def test_a_restored_line_wraps_anew_without_added_spaces(below):
    screen, restored = new_screen(GhosttyEmulator, **SIZE), new_screen(GhosttyEmulator, **SIZE)
    screen.feed((link("012345678日本語日本日本") + "\x1b[44m\x1b[K\x1b[m" + "\r\n" * below).encode())
    restored.feed(screen.snapshot())
    restored.resize(40, 4)
    assert restored.view(history=50).text == "012345678日本語日本日本"


@pytest.mark.parametrize(
    ("right", "wrong"), [(b"//a/", b"//b/"), (b"id=1", b"id=2"), (b"4:3", b"4:4"), (b"58;5;9", b"58;5;8")]
)
def test_the_judge_notices_a_wrong_cell(right, wrong):
    stream = (link("a", parameters="id=1") + CELLS["underlines"] + "\r\n").encode()
    (case,) = cut_cases(GhosttyEmulator, stream, [len(stream)], **SIZE)
    assert all(judge([case | {"snapshot": case["snapshot"].replace(right, wrong)}], **SIZE))


def test_ghostty_lays_out_a_cell_as_the_reader_expects():
    fields = json.loads(ffi.string(lib.ghostty_type_json()))["types"]["GhosttyCell"]["bits"]
    expected = {"content_tag": 0, "content": 2, "style_id": 26, "wide": 42, "protected": 44, "hyperlink": 45}
    assert {name: fields[name]["lsb"] for name in expected} == expected
