"""Searching a log, and finding a time in it, with no service."""

import re
import tempfile
import time
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termbus_contracts import wire
from termbus_contracts.config import MIB
from termbus_contracts.errors import TermbusError
from termbus_contracts.escapes.stripping import strip_escapes
from termbus_contracts.log_search import SearchedRun, SearchLogs
from termbus_contracts.operations.output import Grep
from termbus_workercore.search import log_search
from termbus_workercore.search.line_pattern import LinePattern
from termbus_workercore.storage.output_log import OutputLog

PIECES = [b"a", b"b", b" ", b"\n", b"\n", b"\r\n", b"\r", b"\x1b[31m", b"\x1b", b"\x1b]0;", b"\xc3", b"\xa9", b"\xff"]
WRITES = st.lists(
    st.tuples(st.sampled_from(["stdout", "stderr"]), st.lists(st.sampled_from(PIECES), min_size=1).map(b"".join)),
    max_size=12,
)
PATTERNS = ["", "ab", "^a", "b$", "^$", "é", "a.b", r"\ba\b", r"a\sb", "a[^a]+b", r"\Ab", r"a(?!\W)", "(?s)a.+b"]
PATTERNS += [r"a\W", r"\Db", r"a[\sb]"]


def write(folder, writes, keep=128):
    log = OutputLog(folder / "uid", keep)
    for stream, data in writes:
        log.append(stream, data)
    log.close()
    return log


def search(folder, query, between=lambda: None):
    found, run = [], SearchedRun("uid", "id", "name")
    while run:
        result = log_search.LogSearch(SearchLogs(query, [run]), folder, 30).run()
        assert not result.damaged
        found += result.matches
        run = result.stopped_at and wire.unpack(wire.pack(result.stopped_at), SearchedRun)
        between()
    return found


def lines_of(writes):
    """Byte by byte: each line's stream, offset and bytes."""
    lines, unfinished = [], {}
    for offset, (stream, byte) in enumerate((stream, byte) for stream, data in writes for byte in data):
        start, line = unfinished.pop(stream, (offset, b""))
        if byte == ord("\n"):
            lines.append((stream, start, line))
        else:
            unfinished[stream] = start, line + bytes([byte])
    return lines + [(stream, start, line) for stream, (start, line) in unfinished.items()]


@settings(max_examples=200)
@given(WRITES, st.sampled_from(PATTERNS), st.sampled_from([(1, 9), (1000, -1), (1000, 9)]))
def test_the_matches_are_those_of_each_line_however_the_log_and_the_replies_are_cut(writes, pattern, page):
    expected = []
    for stream, offset, line in lines_of(writes):
        parts = re.split("\r+", strip_escapes(line).strip(b"\r").decode(errors="replace"))
        expected += [(stream, offset, part) for part in parts if re.search(pattern, part)][:1]
    limits = mock.patch.multiple(log_search, _MAX_MATCHES=page[0], _SECONDS=page[1])
    with tempfile.TemporaryDirectory() as name, limits:
        write(Path(name), writes)
        assert [(it.stream, it.offset, it.text) for it in search(Path(name), Grep(pattern))] == expected


@pytest.mark.parametrize(
    "pattern", [r"a\sb", r"a\Wb", r"a\Db", r"a[\s]b", "a[^x]b", "(?s)a.b", r"a\nb", "a[[:space:]]b"]
)
def test_no_match_crosses_a_line_feed(pattern):
    assert not list(LinePattern(pattern, fixed=False, ignore_case=False, seconds=30).find(b"a\nb\n"))


def test_a_search_ends_though_the_log_grows_and_is_trimmed(tmp_path, monkeypatch):
    monkeypatch.setattr(log_search, "_MAX_MATCHES", 1)
    log = write(tmp_path, [("pty", b"%d%s\n" % (n, b" " * 64)) for n in range(4)])

    def go_on():
        log.append("pty", b"later\n")
        log.trim(2 * 66)

    assert [it.text.strip() for it in search(tmp_path, Grep(""), go_on)] == ["0", "2", "3"]
    log.close()


def test_a_very_long_line_is_searched_whole_and_given_in_part(tmp_path):
    write(tmp_path, [("stdout", b"x" * (MIB // 4))] * 9 + [("stdout", b"needle" + b"y" * 100_000 + b"\n")], 8 * MIB)
    [found] = search(tmp_path, Grep("xneedley"))
    assert (found.truncated, len(found.text), found.text.index("needle")) == (True, 65536, 32769)


def test_a_damaged_log_is_reported_and_left_to_its_worker(tmp_path):
    write(tmp_path, [("pty", b"x" * 64 + b"\n")] * 2)
    files = sorted((tmp_path / "uid").iterdir())
    files[0].write_bytes(b"something else")
    result = log_search.LogSearch(SearchLogs(Grep("x"), [SearchedRun("uid", "id", "name")]), tmp_path, 30).run()
    assert (len(result.matches), result.damaged, sorted((tmp_path / "uid").iterdir())) == (1, ["id"], files)


@pytest.mark.parametrize("pattern", [r"(a|aa)+$", r"(a|aa)+[^!]$"], ids=["all lines at once", "line by line"])
@pytest.mark.parametrize("lines", [b"a" * 80 + b"!\n", (b"a" * 15 + b"!\n") * 50_000], ids=["one line", "many lines"])
def test_a_slow_pattern_is_cut_off(pattern, lines):
    with pytest.raises(TimeoutError):
        list(LinePattern(pattern, fixed=False, ignore_case=False, seconds=0.05).find(lines))


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("(a", r"missing \)"), ("a\nb", "line feed"), ("(" * 4000, "nests"), ("(a{999}){999}", "multiply")],
)
def test_a_bad_pattern_is_refused_with_its_cause(pattern, cause):
    with pytest.raises(TermbusError, match=cause):
        LinePattern(pattern, fixed=False, ignore_case=False, seconds=1)


def test_a_time_is_found_in_any_segment(tmp_path, monkeypatch):
    log = OutputLog(tmp_path / "uid", 200_000)
    for second in range(40):
        monkeypatch.setattr(time, "time", lambda second=second: second)
        log.append("pty", b"\n%02d" % second + b" " * 9997)
    log.close()
    for opened in (log, OutputLog(log.folder, 200_000)):
        assert [opened.offset_at(half / 2) for half in range(81)] == [(half + 1) // 2 * 10_000 for half in range(81)]
    found = search(tmp_path, Grep(r"\d", since_time=38))
    assert [(it.text[:2], it.time) for it in found] == [("37", 38), ("38", 39), ("39", 39)]
