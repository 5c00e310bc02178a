"""The `plain` hint may save time, and must change nothing."""

import random

import pytest

from termbus_contracts.escapes.queries import QueryFilter
from termbus_contracts.escapes.tokenizer import Tokenizer
from termbus_workercore.io.plain_hint import PlainDetector
from tests.screens.noise import noise
from tests.screens.terminals import new_screen, pieces

LINE = "\x1b[1;32mgreen\x1b[0m 日本語 £\x1b[K\r\n".encode()
NOT_PLAIN = [b"\x1b[6n", b"\x1b]11;?\x1b\\", b"\x1b]10;?\x07", b"\xc2\x9b6n", b"\x1b[?1h", b"\x1b]2;title\x07"]


def is_hinted(*reads):
    detector = PlainDetector()
    for read in reads:
        detector.feed(read)
        detector.step()
    return detector.take()


def hinted_chunks(seeded):
    """A flood in batches, many of which begin or end inside something that is not plain."""
    stream, cuts = b"", []
    for _ in range(30):
        stream += LINE * seeded.randint(150, 300)
        sequence = seeded.choice([*NOT_PLAIN, LINE, noise(seeded, 2)])
        if seeded.random() < 0.8:
            cuts.append(len(stream) + seeded.randint(0, len(sequence)))
        stream += sequence
    for batch in pieces(stream, cuts):
        plain = is_hinted(*pieces(batch, seeded.choices(range(len(batch) + 1), k=3)))
        # A long batch goes out as several events, which all carry its hint.
        yield from ((data, plain) for data in pieces(batch, seeded.choices(range(len(batch) + 1), k=1)))


def test_a_search_in_steps_finds_what_one_whole_search_does():
    seeded, verdicts = random.Random(1), []
    for _ in range(2000):
        odd = seeded.choice([*NOT_PLAIN, b"\x1b", b"\x1b[3", b"\xc2", b"x" * 5000, b""])
        before = LINE * seeded.randint(0, 400)
        batch = before + odd + LINE * seeded.choice([0, 1, 300]) + b"x" * seeded.choice([0, 4096])
        cuts = [len(before) + seeded.randint(0, len(odd)), seeded.randint(0, len(batch))][: seeded.randint(0, 2)]
        verdicts.append(len(batch) >= 4096 and Tokenizer(c1=True).feed_plain(batch) is not None)
        assert is_hinted(*pieces(batch, cuts)) == verdicts[-1], (len(before), odd, cuts)
    assert 200 < sum(verdicts) < 1800


def test_coloured_lines_are_plain_wherever_a_read_ends():
    flood = LINE * 200
    assert all(is_hinted(flood[:cut], flood[cut:]) for cut in range(len(LINE) + 1))


@pytest.mark.parametrize("sequence", NOT_PLAIN)
def test_anything_else_is_noticed_wherever_a_read_ends(sequence):
    flood = LINE * 200
    assert not any(is_hinted(flood + sequence[:cut], sequence[cut:] + flood) for cut in range(len(sequence) + 1))


@pytest.mark.parametrize("seed", range(10))
def test_the_filter_passes_the_same_with_the_hint_as_without(seed):
    chunks, hinted, searching = list(hinted_chunks(random.Random(seed))), QueryFilter(), QueryFilter()
    assert {plain for _, plain in chunks} == {True, False}
    for data, plain in chunks:
        assert hinted.feed(data, plain) == searching.feed(data)


@pytest.mark.parametrize("seed", range(4))
def test_a_screen_answers_and_shows_the_same_with_the_hint_as_without(emulator, seed):
    hinted, drawing = new_screen(emulator, scrollback=40), new_screen(emulator, scrollback=40)
    for data, plain in hinted_chunks(random.Random(seed)):
        effects = drawing.feed(data)
        if hinted.defer(data, hinted=plain):
            assert (effects.replies, effects.alerts, effects.title) == (b"", [], None)
        else:
            assert hinted.feed(data) == effects
    assert hinted.snapshot() == drawing.snapshot()
