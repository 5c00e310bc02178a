import json

from termbus_contracts.operations.catalog import Find, ListRuns
from tests.cli.conftest import OuterTerminal
from tests.support.waiting import until


def test_every_verb_but_rm_takes_a_name_that_can_be_used_again(stack):
    for word in ("first", "second"):
        stack.cli("run", "-b", "--name", "job", "--", "echo", word)
        stack.cli("wait", "job")
        assert stack.cli("logs", "job").stdout == f"{word}\n"
    assert stack.cli("run", "--after", "job", "--", "echo", "after").stdout == "after\n"
    assert stack.cli("recording", "job").stdout.startswith("{")
    assert stack.cli("rerun", "job").stdout.strip() == stack.call(Find("job")).id
    refused = stack.cli("rm", "job", check=False)
    assert (refused.returncode, "no run with the id 'job'" in refused.stderr) == (1, True)

    id = stack.cli("new", "--name", "sh").stdout.strip()
    stack.cli("rename", "sh", "my api")
    stack.cli("resize", "my api", 91, 17)
    stack.cli("send", "my api", "stty size", "--enter")
    stack.cli("expect", "my api", "17 91")
    assert "17 91" in stack.cli("screen", "my api").stdout
    assert json.loads(stack.cli("show", "my api", "--json").stdout)["id"] == id
    assert stack.cli("stop", "my api").stdout.split("\t")[:2] == [id, "stopped"]
    assert stack.cli("kill", "my api").stdout.startswith(id)


def test_completion_offers_names_to_all_but_rm(stack):
    def offered(line):
        words = {"_TERMBUS_COMPLETE": "bash_complete", "COMP_WORDS": f"termbus {line}", "COMP_CWORD": "2"}
        return [it.partition(",")[2] for it in stack.cli(env=stack.env | words).stdout.splitlines() if it]

    stack.start("sleep", "600", name="server", id="serial")
    stack.start("sleep", "600", name="server", id="other")
    stack.wait(stack.start("true", name="setup", id="ended"))
    stack.wait(stack.start("seq", "1", id="unnamed"))
    assert offered("attach se") == ["server", "serial"]
    assert offered("logs se") == ["server", "setup", "serial"]
    assert offered("rm ser") == ["serial"]


def test_attach_create_starts_termbus_and_then_comes_back_to_the_same_terminal(cold_stack, tmp_path_factory):
    cold_stack.configure("port = 0")
    outer = OuterTerminal(cold_stack, tmp_path_factory.mktemp("tmux") / "s")
    try:
        outer.enter("termbus attach api --create")
        outer.shows("$")
        outer.enter("kept=41")
        outer.press("C-]")
        outer.shows("termbus attach api`")
        outer.enter("termbus attach api --create -- false")
        until(lambda: "detached" not in outer.screen().splitlines()[-1] and outer.screen().rstrip().endswith("$"))
        outer.enter("echo $((kept + 1))")
        outer.shows("42")
        assert [(run.name, run.kind) for run in cold_stack.call(ListRuns()).runs] == [("api", "terminal")]
    finally:
        outer.tmux("kill-server")


def test_attach_with_no_name_offers_a_list(stack, outer):
    assert stack.cli("attach", check=False).returncode == 2
    assert "needs --create" in stack.cli("attach", "api", "--", "true", check=False).stderr
    for name in ("one", "two"):
        stack.start("sh", "-c", f"echo inside-$((0))-{name}; exec cat", kind="terminal", name=name)
    outer.enter("termbus attach")
    outer.shows("Attach to [1]")
    outer.enter("2")
    outer.shows("inside-0-one")


def test_rm_does_not_take_a_name_for_the_start_of_another_runs_id(stack):
    stack.cli("run", "--id", "db4k2x", "true")
    stack.cli("run", "--id", "named", "--name", "db", "true")
    refused = stack.cli("rm", "db", check=False)
    assert (refused.returncode, len(stack.call(ListRuns()).runs)) == (1, 2)
    assert "`termbus rm named`" in refused.stderr
    stack.cli("rm", "db4")
    assert [run.id for run in stack.call(ListRuns()).runs] == ["named"]
