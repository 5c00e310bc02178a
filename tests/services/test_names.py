"""A name is an address."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

from termbus import Client
from termbus_contracts.operations.catalog import Find, FindOrRun, ListRuns, Remove, Rename, Rerun, Stop
from termbus_contracts.operations.tasks import RunTask
from termbus_contracts.runs import RunSpec
from tests.support.runs import refused

SLEEP = ("sleep", "600")


def found(stack, target, cwd=None):
    return stack.call(Find(target, cwd and str(cwd))).id


def test_a_whole_id_comes_first_then_a_name_and_then_the_start_of_an_id(stack):
    stack.start("true", id="api-1")
    assert found(stack, "api") == "api-1"
    stack.start("true", id="api-2")
    with refused("CONFLICT", "could be api-2, api-1"):
        found(stack, "api")
    named = stack.start("true", name="api")
    assert found(stack, "api") == named.id
    stack.start("true", id="api")
    assert found(stack, "api") == "api"
    with refused("NOT_FOUND", "there is no run 'my api'"):
        found(stack, "my api")


def test_a_name_means_the_live_run_or_else_the_newest_ended_one(stack):
    live = stack.start(*SLEEP, name="wéb app")
    older, newer = (stack.wait(stack.start("true", name="wéb app")) for _ in range(2))
    assert found(stack, "wéb app") == live.id
    second = stack.start(*SLEEP, name="wéb app")
    with refused("CONFLICT", f"{second.id} (running in {stack.root}), {live.id} (running"):
        found(stack, "wéb app")
    for run in (live, second):
        stack.call(Remove(run.id, force=True))
    assert found(stack, "wéb app") == newer.id
    stack.call(Remove(newer.id))
    assert found(stack, "wéb app") == older.id


def test_only_a_name_that_someone_gave_is_an_address(stack):
    run = stack.wait(stack.start("true"))
    again = stack.call(Rerun(run.id))
    assert (run.name, again.name, stack.call(ListRuns(named=True)).runs) == ("true", "true", [])
    with refused("NOT_FOUND"):
        found(stack, "true")
    stack.call(Rename(run.id, "first"))
    stack.call(Rename(run.id, "check"))
    with refused("NOT_FOUND"):
        found(stack, "first")
    assert found(stack, "check") == run.id
    again = stack.call(Rerun(run.id))
    assert found(stack, "check") == again.id

    (stack.root / "termbus.toml").write_text('tasks.lint = { shell = "true", name = "Lint it" }')
    task = stack.call(RunTask(name="lint"))
    assert found(stack, "lint") == found(stack, "Lint it") == task.id


def test_the_runs_of_the_callers_project_come_first(stack):
    shop, blog, plain = (stack.root / name for name in ("shop", "blog", "plain"))
    for folder in (shop / "api", shop / "web/src", shop / "docs", blog, plain):
        folder.mkdir(parents=True)
    for repository in (shop, blog):
        subprocess.run(["git", "init", "-q", repository], check=True)
    for package in ("api", "web"):
        (shop / package / "package.json").write_text("{}")
    api, in_blog, in_plain = (stack.start(*SLEEP, name="dev", cwd=str(it)) for it in (shop / "api", blog, plain))
    assert [found(stack, "dev", it) for it in (shop, shop / "web", blog, plain)] == [
        api.id,
        api.id,
        in_blog.id,
        in_plain.id,
    ]
    for elsewhere in (stack.root, stack.root / "deleted", None):
        with refused("CONFLICT", "3 live runs"):
            found(stack, "dev", elsewhere)

    web = stack.start(*SLEEP, name="dev", cwd=str(shop / "web"))
    assert found(stack, "dev", shop / "web/src") == web.id
    with refused("CONFLICT", "2 live runs"):
        found(stack, "dev", shop / "docs")
    stack.call(Stop(in_blog.id))
    assert found(stack, "dev", blog) == in_blog.id, "`stop dev` here must not reach into another project"


def test_callers_who_ask_at_once_get_one_run_and_a_new_one_after_it_has_ended(stack):
    def find_or_start(_):
        with Client(stack.home) as client:
            return client.find_or_start(SLEEP, name="api", kind="terminal").id

    with ThreadPoolExecutor(8) as pool:
        (id,) = set(pool.map(find_or_start, range(8)))
    assert len(stack.call(ListRuns()).runs) == 1
    stack.call(Stop(id))
    assert find_or_start(0) != id
    with refused("INVALID", "needs a `name`"):
        stack.call(FindOrRun(RunSpec(kind="terminal")))
    with refused("INVALID"):
        stack.call(FindOrRun(RunSpec(kind="terminal", name="db", cwd="/absent")))
    with refused("NOT_FOUND"):
        found(stack, "db")
