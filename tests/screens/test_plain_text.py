import pytest
from hypothesis import given
from hypothesis import strategies as st

from termbus_contracts.escapes.plain_text import PlainText, plain_text, within_limit
from termbus_contracts.events import Chunk
from termbus_ptyworker.commands.marks import MarkFinder

CASES = [
    (b"a\tb  \r\n\r\nc\r\r\n", "a\tb  \n\nc\n"),
    (b"\x1b[31mred\x1b[m \x1b]0;title\x07\xc3\xa9\x07\xff", "red é\ufffd"),
    (b"loading 10%\rloading 100%\r\x1b[Kdone\r\n", "done\n"),
    (b"abc\rX\r\n", "Xbc\n"),
    (b"spin |\b/\b-\x1b[2K\x1b[1Gover", "over"),
    (b"top\r\na 1\r\nb 1\r\n\x1b[2Aa 2\r\nb 2\r\n\x1b[2F\x1b[Ja 3\r\nend", "top\na 3\nend"),
    (b"before\r\n\x1b[?1049h\x1b[Hfull screen\r\n\x1b[?1049lafter", "before\nafter"),
    (b"a\x1b[3Cb\x1b[9Ac", "a   bc"),
]


@pytest.mark.parametrize(("raw", "text"), CASES)
def test_output_becomes_the_text_that_is_left_to_read_however_it_is_split(raw, text):
    assert plain_text(raw) == text
    in_bytes = PlainText()
    for byte in raw:
        in_bytes.feed(bytes([byte]))
    assert in_bytes.take() + in_bytes.unsettled == text


def test_lines_that_a_program_has_gone_back_to_are_held():
    text = PlainText()
    text.feed(b"log\r\nbar 1\r\n\x1b[Abar 2\r\n")
    assert text.take() == "log\n"
    text.feed(b"\x1b[Abar 3\r\n")
    assert (text.take(), text.unsettled) == ("", "bar 3\n")


@given(st.text("ab\n", max_size=600), st.integers(0, 500), st.integers(0, 1), st.text("c\n", max_size=300))
def test_a_limited_text_is_never_longer_and_says_when_it_is_not_whole(text, limit, missing, after_gap):
    limited, truncated = within_limit(text, limit, missing, after_gap if missing else "")
    assert len(limited) <= limit
    assert truncated == (bool(missing) or limited != text)
    assert not truncated or limit < 128 or "left out" in limited


@given(st.sets(st.integers(1, 110)))
def test_marks_are_found_at_their_offsets_however_the_output_is_split(cuts):
    start, cut_short = b"\x1b]7717;key;3;start;0;a%0Ab;c\x07", b"\x1b]7717;key;3;sta"
    raw = b"x\x1b]7717;other;3;done;\x07" + start + b"\x1b[mout" + cut_short + b"\x1b]7717;key;4;prompt;2;/\x07$ "
    finder, edges = MarkFinder("key"), [0, *sorted(cut for cut in cuts if cut < len(raw)), len(raw)]
    marks = [mark for a, b in zip(edges, edges[1:], strict=False) for mark in finder.feed(Chunk(a, "pty", raw[a:b]))]  # noqa: RUF007
    assert [(it.kind, it.prompt, it.number, it.text) for it in marks] == [
        ("start", 3, 0, "a\nb;c"),
        ("prompt", 4, 2, "/"),
    ]
    assert raw[marks[0].offset : marks[0].end] == start
