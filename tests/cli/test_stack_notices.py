from termbus_cli.stack_view.notices import Notices
from termbus_contracts.operations.stacks import BEING_STOPPED, ProcessInfo
from termbus_contracts.runs import Run


def run(id, **fields):
    return Run(id=id, name="api", kind="task", pty=True, argv=[], created_at=0, **fields)


def crashed(id):
    return run(id, status="failed", reason="exit_code", message="exited with code 1")


def info(state, id, **fields):
    return ProcessInfo(name="api", state=state, run=id, **fields)


def test_what_follows_a_run_waits_for_its_last_line_also_if_no_status_showed_it():
    told = []
    notices = Notices("api", told.append)
    latest = info("ready", "c", restarts=2, message="app.py changed")
    for id in "abc":
        notices.on_new_run(run(id), latest)
    notices.on_status(latest)
    assert told == ["starting api (run a)"]
    notices.on_printed("a", crashed("a"))
    assert told[1:] == ["api exited with code 1", "api will restart", "starting api (run b)"]
    notices.on_printed("b", run("b", status="stopped", reason="stop"))
    assert told[4:] == ["api stopped", "api will restart: app.py changed", "starting api (run c)", "api is ready"]


def test_a_status_that_is_old_or_no_news_tells_nothing():
    told = []
    notices = Notices("api", told.append)
    notices.assume(info("ready", "a"))
    notices.on_live_run(run("a"))
    notices.on_status(info("ready", "a"))
    notices.on_status(info("ready", "a", message=BEING_STOPPED))
    notices.on_printed("a", None)
    notices.on_new_run(run("b"), info("stopped", "a"))
    notices.on_status(info("failed", "a"))
    notices.on_printed("b", crashed("b"))
    notices.on_status(info("ready", "b"))
    assert told == ["starting api (run b)", "api exited with code 1"]
