"""What the server keeps so that a page need not guess: one copy, latest runs, names, and the page's own storage."""

import asyncio

from termbus_contracts.operations.catalog import Remove, Stop
from termbus_contracts.operations.tasks import ListTasks, RunTask


async def post(http, path, status=None, **body):
    response = await http.post(path, json=body)
    assert response.status == status if status else response.ok, await response.text()
    return await response.json()


async def test_requests_at_once_start_one_copy_and_a_listing_has_the_latest_runs(http, stack):
    (stack.root / "termbus.toml").write_text('[tasks.nap]\nargv = ["sleep", "100"]\n[tasks.all]\nneeds = ["nap"]\n')

    async def at_once(path, **body):
        (id,) = {run["id"] for run in await asyncio.gather(*(post(http, path, reuse=True, **body) for _ in range(4)))}
        return id

    first = await at_once("api/workspaces/work/tasks/run", name="nap")
    assert await at_once("api/workspaces/work/tasks/run", name="nap", args=["1"]) != first
    copy = await at_once(f"api/runs/{stack.call(Stop(first)).id}/rerun")
    assert (await post(http, f"api/runs/{first}/get"))["restarted_as"] == copy
    assert not stack.call(Stop(copy)).stopping
    latest = await at_once(f"api/runs/{first}/rerun")
    assert latest != copy

    gatherer = stack.call(RunTask(name="all", cwd=str(stack.root)))
    listing = stack.call(ListTasks(workspace="work", runs=True))
    assert [run.id for run in listing.runs] == [gatherer.id, latest]
    assert [run.task_id for run in listing.runs] == [task.id for task in reversed(listing.tasks)]
    stack.call(Remove(latest, force=True))
    assert [run.id for run in stack.call(ListTasks(workspace="work", runs=True)).runs] == [gatherer.id, copy]
    assert "blank" in (await post(http, f"api/runs/{copy}/rename", 400, name=" \t"))["error"]


async def test_a_workspace_has_a_name_apart_from_its_id(http, stack, tmp_path):
    added = []
    for folder in ("a/Café été", "b/Café été", "日本語"):
        (tmp_path / folder).mkdir(parents=True)
        added.append(await post(http, "api/workspaces", root=str(tmp_path / folder)))
    assert [(it["id"], it["name"]) for it in added] == [
        ("Cafe-ete", "Café été"),
        ("Cafe-ete-2", "Café été-2"),
        ("workspace", "日本語"),
    ]
    for name, status in ((" ", 400), ("work", 409), (" Thé ", 200), ("Thé", 200)):
        assert (await http.patch("api/workspaces/Cafe-ete", json={"name": name})).status == status
    assert (await (await http.get("api/workspaces/Cafe-ete")).json())["name"] == "Thé"


async def test_the_copies_of_pages_storage_are_bounded_and_survive_a_damaged_file(http, stack):
    async def stored(name):
        return await (await http.get(f"api/page_storage/{name}")).json()

    for number in range(17):
        assert (await http.put(f"api/page_storage/{number}", json={"n": number})).status == 204
    assert [await stored(name) for name in (0, 1, 16)] == [None, {"n": 1}, {"n": 16}]
    assert (await http.put("api/page_storage/1", json={"n": "x" * 300_000})).status == 413
    (stack.home / "pages.json").write_text("[")
    assert await stored(1) is None
