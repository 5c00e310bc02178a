import pytest

from termbus_contracts.themes import THEMES

ANSWERS = {
    "\x1b[c": "\x1b[?1;2c",
    "\x1b[0c": "\x1b[?1;2c",
    "\x1bZ": "\x1b[?1;2c",
    "\x1b[>c": "\x1b[>0;276;0c",
    "\x1b[>q": "\x1bP>|termbus\x1b\\",
    "\x1b[5n": "\x1b[0n",
    "\x1b[3;5H日本\x1b[6n": "\x1b[3;9R",
    "\x1b[4;80Hx\x1b[?6n": "\x1b[?4;80R",
    "\x1b[5;9r\x1b[?6h\n\x1b[6n\x1bP$qr\x1b\\\x1b[?6l\x1b[r": "\x1b[2;1R\x1bP1$r5;9r\x1b\\",
    "\x1b[18t": "\x1b[8;24;80t",
    "\x1b[?2004$p\x1b[?2004h\x1b[?2004$p": "\x1b[?2004;2$y\x1b[?2004;1$y",
    "\x1b[?1049h\x1b[?47$p\x1b[?1049l": "\x1b[?47;1$y",
    "\x1b[?1000h\x1b[?1002h\x1b[?1000$p": "\x1b[?1000;2$y",
    "\x1b[?2027h\x1b[?2027$p": "\x1b[?2027;0$y",
    "\x1b[4$p": "\x1b[4;2$y",
    "\x1b[0;38;2;1;2;3m\x1bP$qm\x1b\\": "\x1bP1$r0;38;2;1;2;3m\x1b\\",
    "\x1b[5 q\x1bP$q q\x1b\\": "\x1bP1$r5 q\x1b\\",
    "\x1bP$qz\x1b\\": "\x1bP0$r\x1b\\",
    "\x1b]10;?\x07": "\x1b]10;rgb:d7d7/dada/e0e0\x07",
    "\x1b]11;?;?\x1b\\": "\x1b]11;rgb:1414/1616/1a1a\x1b\\\x1b]12;rgb:d7d7/dada/e0e0\x1b\\",
    "\x1b]4;1;?;999;?;67;?\x07": "\x1b]4;1;rgb:efef/7a7a/8080\x07\x1b]4;67;rgb:5f5f/8787/afaf\x07",
    "\x1b]4;255;#123;255;?\x07": "\x1b]4;255;rgb:1010/2020/3030\x07",
    "\x1b]4;255;#123\x07\x1b]104\x07\x1b]4;255;?\x07": "\x1b]4;255;rgb:eeee/eeee/eeee\x07",
}
UNCLAIMED = ["\x1b[?u", "\x1b_Gi=1,a=q;AAAA\x1b\\", "\x1b]52;c;?\x07", "\x1b[?1;1S", "\x1b[21t", "\x1b[?2048h"]


@pytest.mark.parametrize(("query", "answer"), ANSWERS.items())
def test_a_query_is_answered(screen, query, answer):
    assert screen.feed(query.encode()).replies == answer.encode()


@pytest.mark.parametrize("size", [1, 2, 3, 7, 1000])
def test_each_query_is_answered_once_and_in_order_however_the_stream_is_split(screen, size):
    stream = "".join(ANSWERS).encode()
    replies = [screen.feed(stream[start : start + size]).replies for start in range(0, len(stream), size)]
    assert b"".join(replies).decode() == "".join(ANSWERS.values())


def test_what_the_page_cannot_do_is_not_claimed(screen):
    assert screen.feed("".join(UNCLAIMED).encode()).replies == b""
    assert screen.view().text == ""


def test_an_answer_does_not_echo_the_query(screen):
    assert b"rm" not in screen.feed(b"\x1bP$q\rrm -rf\r\x1b\\\x1b]2;rm\x07\x1b[21t\x1b]4;rm;?\x07").replies


def test_answers_follow_the_theme_and_the_size(screen):
    screen.set_theme(THEMES["light"])
    screen.resize(100, 30)
    assert screen.feed(b"\x1b]11;?\x07\x1b[18t").replies == b"\x1b]11;rgb:fcfc/fcfc/fdfd\x07\x1b[8;30;100t"
