import base64
import json
import random

from tests.support.runs import python

TALKER = r"""
import os, random
for number in range(40):
    os.write(1, random.Random(number).randbytes(20_000))
    os.write(int(os.environ["TERMBUS_RECORDS_FD"]), b'{"type": "progress", "current": %d}\n' % number)
    if number == 20: input()
"""


async def test_a_client_that_is_cut_off_at_random_points_ends_with_the_exact_bytes(stack, http):
    run, chance = stack.start(*python(TALKER), stdin="pipe"), random.Random(3)
    events, headers, connections = [], {}, 0
    while (response := await http.get(f"api/runs/{run.id}/events", headers=headers)).status == 200:
        connections += 1
        if connections == 3:
            stack.type(run, "\n")
        cut, text = chance.randrange(1, 100_000), b""
        while len(text) < cut and (more := await response.content.read(cut - len(text))):
            text += more
        response.close()
        for block in text.split(b"\n\n")[:-1]:
            fields = dict(line.split(": ", 1) for line in block.decode().splitlines())
            headers["Last-Event-ID"] = fields["id"]
            events.append((fields["event"], json.loads(fields["data"])))
    assert (response.status, connections > 10) == (204, True)
    output = b"".join(base64.b64decode(body["data"]) for name, body in events if name == "output")
    assert output == b"".join(random.Random(number).randbytes(20_000) for number in range(40))
    assert [body["current"] for name, body in events if name == "record"] == list(range(40))
    assert (events[-1][0], events[-1][1]["status"]) == ("status", "succeeded")


async def next_events(response, last):
    """(event, data, id), up to and with the first for which `last` is true."""
    found = []
    while not found or not last(*found[-1][:2]):
        fields = dict(
            line.split(": ", 1) for line in (await response.content.readuntil(b"\n\n")).decode().split("\n")[:-2]
        )
        found.append((fields["event"], json.loads(fields["data"]), fields["id"]))
    return found


async def test_one_stream_has_every_runs_changes_and_catches_up_after_a_break(stack, http):
    def statuses(events):
        return {data["id"]: data["status"] for event, data, _ in events if event == "run"}

    stack.wait(stack.start("true", id="old"))
    reader = stack.start("head", "-1", id="reader", stdin="pipe")
    async with http.get("api/events") as response:
        assert statuses(await next_events(response, lambda event, _: event == "ready")) == {"reader": "running"}
        stack.start("false", id="new")
        *_, (_, _, last_id) = await next_events(response, lambda _, data: data.get("status") == "failed")
    await http.post("api/runs/reader/input", json={"keys": ["enter"]})
    stack.wait(reader)
    stack.wait(stack.start("true", id="missed"))
    async with http.get("api/events", headers={"Last-Event-ID": last_id}) as response:
        missed = await next_events(response, lambda event, _: event == "ready")
    assert statuses(missed) == {"reader": "succeeded", "missed": "succeeded"}
    assert (await http.get("api/events?last_event_id=x")).status == 400
