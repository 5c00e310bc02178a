from termbus import Client
from tests.support.web import session

LINE = "word " * 9 + "end"


async def test_wrapped_lines_come_joined_from_the_command_the_library_and_http(stack):
    run = stack.wait(stack.start("echo", LINE, pty=True, cols=20, rows=5))
    assert len(stack.cli("screen", run.id).stdout.splitlines()) == 3
    assert stack.cli("screen", run.id, "--join").stdout == LINE + "\n"
    with Client(home=stack.home) as client:
        assert client.handle(run.id).screen(join=True).text == LINE
    async with session(stack) as http:
        response = await http.post(f"/api/runs/{run.id}/screen", json={"join": True})
        assert (await response.json())["text"] == LINE
