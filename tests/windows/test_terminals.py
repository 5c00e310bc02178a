import pytest

from termbus_contracts.operations.catalog import Stop
from termbus_contracts.operations.output import GetScreen, GetSnapshot
from termbus_contracts.operations.process import GetUsage, Input, Resize
from termbus_contracts.operations.tasks import ListProfiles
from tests.support import web
from tests.windows.windows_stack import python


async def test_a_cmd_terminal_works_through_the_gateways_socket(stack):
    async with web.session(stack) as http:
        async with http.post("api/runs", json={"kind": "terminal", "profile": "cmd"}) as reply:
            run = await reply.json()
        async with http.ws_connect(f"api/runs/{run['id']}/ws") as socket:
            await web.read_until(socket, b">")
            await socket.send_str("set /a 1200+34\r")
            await web.read_until(socket, b"1234")
            await socket.send_str("exit 5\r")
            await web.read_until(socket, b"[process exited with code 5]")


def test_a_snapshot_holds_the_screen_with_its_non_ascii_text(stack):
    run = stack.start(*python("print('héllo', input('name? ')); input()"), pty=True)
    stack.shows(run, "name?")
    typed = "wörld\r".encode()
    # Cut in the middle of a character.
    stack.call(Input(run.id, typed[:2]))
    stack.call(Input(run.id, typed[2:]))
    stack.shows(run, "héllo wörld")
    assert "wörld".encode() in stack.call(GetSnapshot(run.id)).data
    stack.type(run, "\r")
    assert stack.wait(run).status == "succeeded"


def test_the_last_output_comes_before_the_final_status(stack):
    run = stack.wait(stack.start(*python("for n in range(300): print('line', n)"), pty=True))
    assert "line 299" in stack.call(GetScreen(run.id)).text


def test_the_default_shell_is_the_first_that_is_installed(stack):
    profiles = {profile.name: profile.argv for profile in stack.call(ListProfiles()).profiles}
    best = next(name for name in ("pwsh", "powershell", "cmd") if name in profiles)
    assert profiles["default"][0].lower().endswith(f"{best}.exe")
    assert profiles["default"][1:] == profiles[best][1:]


def test_a_terminal_outlasts_a_storm_of_resizes_and_closes_at_once(stack):
    run = stack.start(kind="terminal", profile="cmd", grace=600)
    stack.shows(run, ">")
    for cols in range(81, 121):
        stack.call(Resize(run.id, cols, 30))
    stack.type(run, "set /a 1200+34\r")
    stack.shows(run, "1234")
    assert stack.get(run).cols == 120
    assert stack.call(GetUsage([run.id])).usage[0].programs == []
    assert stack.call(Stop(run.id)).status == "stopped"


@pytest.mark.not_on_wine("its pseudoconsole cannot be resized")
def test_a_program_sees_the_last_of_many_sizes(stack):
    watch = "import os, time\nprint('ready')\nwhile os.get_terminal_size() != (120, 30): time.sleep(0.02)"
    run = stack.start(*python(watch), pty=True)
    stack.shows(run, "ready")
    for cols in range(81, 121):
        stack.call(Resize(run.id, cols, 30))
    assert stack.wait(run).status == "succeeded"


@pytest.mark.not_on_wine("its console garbles characters beyond 16 bits")
def test_emoji_reach_the_screen(stack):
    assert "🙂" in stack.call(GetScreen(stack.wait(stack.start(*python("print('🙂')"), pty=True)).id)).text


@pytest.mark.asks_uac
def test_an_elevated_run_has_its_terminal_its_environment_and_its_code(stack):
    code = "import os, sys; print(os.environ['WORD'], input('name? ')); sys.exit(9)"
    run = stack.start(*python(code), elevate=True, env={"WORD": "hello"})
    stack.shows(run, "name?")
    stack.type(run, "admin\r")
    assert stack.wait(run).exit_code == 9
    stack.shows(run, "hello admin")
