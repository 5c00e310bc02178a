import base64
import json

from tests.support.stack import alive
from tests.support.web import read_until


async def ask(http, method, path, body=None, **options):
    async with http.request(method, f"api/{path}", json=body, **options) as response:
        return response.status, await response.json() if response.status != 204 else None


async def test_a_run_is_started_fed_read_and_removed_as_json(stack, http):
    status, run = await ask(http, "POST", "runs", {"argv": ["cat"], "stdin": "pipe", "id": "cat"})
    assert (status, run["workspace"], run["cwd"]) == (201, "work", str(stack.root))
    await ask(http, "POST", "runs/cat/input", {"data": base64.b64encode(b"\xffhi").decode()})
    await ask(http, "POST", "runs/cat/close_stdin")
    assert (await ask(http, "POST", "runs/cat/wait"))[1]["status"] == "succeeded"
    assert base64.b64decode((await ask(http, "POST", "runs/cat/read"))[1]["chunks"][0]["data"]) == b"\xffhi"
    async with http.get("api/runs/cat/log") as log, http.get("api/runs/cat/recording") as recording:
        assert await log.read() == b"\xffhi"
        assert json.loads((await recording.text()).splitlines()[1])[2] == "\ufffdhi"
    listed = await ask(http, "GET", "runs?status=failed&status=succeeded&limit=5")
    assert [run["id"] for run in listed[1]["runs"]] == ["cat"]
    assert [entry["type"] for entry in (await ask(http, "GET", "activity?limit=1"))[1]["entries"]] == ["RunEnded"]
    assert (await ask(http, "DELETE", "runs/cat"))[0] == 200
    assert await ask(http, "GET", "runs/cat") == (
        404,
        {"error": "there is no run cat: see `termbus ls`", "code": "NOT_FOUND"},
    )


async def test_errors_have_their_codes_status_and_name_the_cause(http):
    await ask(http, "POST", "runs", {"argv": ["sleep", "600"], "id": "a", "group": "g"})
    cases = [
        ("POST", "runs", {"argv": ["true"], "id": "a"}, 409, "in use"),
        ("POST", "runs", {"argv": ["true"], "cwd": "/"}, 403, "outside"),
        ("POST", "runs", {"argv": ["true"], "group": "g", "if_busy": "refuse"}, 429, "busy"),
        ("POST", "runs", {"argv": 1}, 400, "argv"),
        ("POST", "runs", [], 400, "JSON object"),
        ("POST", "runs", {"shell": "x" * (4 << 20)}, 413, "limits.request_bytes"),
        ("POST", "runs/a/wait", {"timeout": 0}, 504, "still running"),
        ("POST", "runs/a/shutdown", None, 404, "no operation"),
        ("GET", "runs?colour=1", None, 400, "colour"),
        ("PUT", "runs", None, 405, "PUT"),
    ]
    for method, path, body, status, words in cases:
        answer = await ask(http, method, path, body)
        assert (answer[0], words in answer[1]["error"]) == (status, True), answer


async def test_a_repeated_idempotency_key_starts_nothing_twice(http):
    first, second = [
        await ask(http, "POST", "runs", {"argv": ["true"]}, headers={"Idempotency-Key": "k"}) for _ in "ab"
    ]
    assert first[1]["id"] == second[1]["id"]


async def test_removing_a_workspace_stops_its_runs_and_closes_their_sockets_but_leaves_its_folder(
    stack, http, tmp_path
):
    (folder := tmp_path / "my project").mkdir()
    (folder / "file").touch()
    status, workspace = await ask(http, "POST", "workspaces", {"root": str(folder)})
    assert (status, workspace["id"]) == (201, "my-project")
    assert (await ask(http, "POST", "workspaces", {"root": str(folder / "no")}))[0] == 400
    inside, outside = stack.shell(workspace="my-project"), stack.shell()
    async with http.ws_connect(f"api/runs/{inside.id}/ws") as socket:
        await read_until(socket, b"$")
        assert (await ask(http, "DELETE", "workspaces/my-project"))[0] == 200
        assert [frame async for frame in socket][-1].data.startswith("\r\n[process exited")
    assert (alive(inside.pid), alive(outside.pid), (folder / "file").exists()) == (False, True, True)
    assert [it["id"] for it in (await ask(http, "GET", "workspaces"))[1]["workspaces"]] == ["work"]


async def test_a_workspaces_process_is_started_restarted_and_stopped(http):
    async def state():
        status, body = await ask(http, "GET", "workspaces/work/process/status")
        assert status == 200
        return body["running"] and body["run"]["pid"]

    assert (await ask(http, "POST", "workspaces/work/process/start"))[0] == 409
    process = {"argv": ["sleep", "600"], "env": {"A": "hidden"}}
    assert (await ask(http, "PATCH", "workspaces/work", {"process": process}))[1]["process"] == {
        "argv": ["sleep", "600"]
    }
    pids = [await state()]
    for action in ("start", "start", "restart", "stop", "stop"):
        assert (await ask(http, "POST", f"workspaces/work/process/{action}"))[0] == 204
        pids.append(await state())
    assert pids == [False, pids[1], pids[1], pids[3], False, False]
    assert len({False, pids[1], pids[3]}) == 3


async def test_a_task_is_saved_changed_run_found_by_its_name_and_deleted(http):
    tasks = "workspaces/work/tasks"
    await ask(http, "POST", tasks, {"name": "first", "task": {"shell": "exit 3"}})
    whole = {"shell": "echo", "needs": ["first"], "timeout": 9, "recording": False}
    await ask(http, "POST", tasks, {"name": "db/run", "task": whole})
    await ask(http, "POST", tasks, {"name": "db/run", "task": {"timeout": None, "recording": True}, "merge": True})
    assert (await ask(http, "GET", f"{tasks}/db%2Frun"))[1]["task"] == {"shell": "echo", "needs": ["first"]}

    _, task = await ask(http, "POST", f"{tasks}/run", {"name": "db/run", "args": ["a b"], "pty": False})
    _, task = await ask(http, "POST", f"runs/{task['id']}/wait")
    (step,) = (await ask(http, "GET", f"runs?parent={task['id']}"))[1]["runs"]
    assert (task["failed_step"], task["argv"][-1], step["pty"]) == (step["id"], "echo 'a b'", False)
    assert (await ask(http, "GET", "find?target=first"))[1]["id"] == step["id"]
    opened = [await ask(http, "POST", "find_or_run", {"spec": {"name": "api", "kind": "terminal"}}) for _ in "ab"]
    assert (opened[0][1]["id"], opened[0][1]["workspace"]) == (opened[1][1]["id"], "work")

    assert [(await ask(http, method, f"{tasks}/db/run"))[0] for method in ("DELETE", "GET")] == [204, 404]


async def test_a_group_is_paused_and_listed(http):
    paused = await (await http.patch("api/groups/a%2Fb", json={"paused": True})).json()
    await http.post("api/runs", json={"argv": ["true"], "group": "a/b"})
    group = await (await http.get("api/groups/a%2Fb")).json()
    assert (paused["paused"], group) == (True, paused | {"queued": 1})
    assert await (await http.get("api/groups")).json() == {"groups": [group]}
    assert (await http.patch("api/groups/a", json={"limit": 0})).status == 400
