"""Input that a page numbers, so that it can send it again."""

import pytest

from tests.support.web import page_socket


@pytest.fixture
def stack(cold_stack):
    cold_stack.configure("[limits]\ninput_bytes = 65536\n")
    return cold_stack.up()


async def test_input_sent_again_is_typed_once_and_a_refused_writer_types_no_more(stack, http):
    run = stack.start("sh", "-c", "stty raw -echo; echo ready; cat", pty=True)
    stack.expect(run, "ready")

    async def confirmed(page, writer, end):
        while (typed := await page.next("typed"))["end"] != end:
            pass
        assert typed["writer"] == writer

    for parts in ([b"one ", b"two "], [b"one ", b"two ", b"three "]):
        async with page_socket(http, run) as page:
            offset = 0
            for data in parts:
                await page.send("input", data=data, writer="first", offset=offset)
                offset += len(data)
            await confirmed(page, "first", offset)

    async with page_socket(http, run) as page:
        await page.send("input", data=b"x" * 70_000, writer="first", offset=offset)
        await page.send("input", data=b"the rest ", writer="first", offset=offset + 70_000)
        assert (await page.next("error"))["code"] == "BUSY"
        await page.send("input", data=b"four", writer="second", offset=0)
        await confirmed(page, "second", 4)
    stack.expect(run, "four")
    assert stack.output(run) == b"ready\none two three four"
