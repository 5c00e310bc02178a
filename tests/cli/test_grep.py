import json
import os
import subprocess
import urllib.request

import psutil
import pytest

import termbus
from termbus_contracts.operations.output import Grep
from termbus_runtime.run_mark import mark_of_process
from tests.support.stack import TERMBUS, alive
from tests.support.waiting import until


def _grep(stack, *words):
    done = stack.cli("grep", *words, check=False)
    return done.returncode, done.stdout.splitlines(), done.stderr


def test_grep_searches_all_runs_as_plain_text_newest_first(stack):
    bad = (2, [], "termbus: the pattern is not a regular expression: missing ) at position 2\n")
    assert _grep(stack, "(a") == bad
    stack.wait(stack.start(shell=r"echo 'error [1]'; printf 'Error \377\n' >&2", id="old", name="build"))
    live = stack.start(shell=r"printf 'er\033[31mror\033[m 2\nready'; exec cat", pty=True, id="new", name="api")
    stack.expect(live, "ready")
    stack.start("echo", "error", after=["new"])

    assert _grep(stack, "^error") == (0, ["new\tapi\terror 2", "old\tbuild\terror [1]"], "")
    assert _grep(stack, "-i", "error", "build") == (0, ["error [1]", "Error \ufffd"], "")
    assert _grep(stack, "-il", "error") == (0, ["new", "old"], "")
    assert _grep(stack, "-F", "[2]") == (1, [], "")
    assert _grep(stack, "-q", "ready$") == (0, [], "")
    [line] = map(json.loads, _grep(stack, "--json", "--limit", "1", "e", "--since", "1h")[1])
    assert (line["id"], line["stream"], line["offset"], line["text"]) == ("new", "pty", 0, "error 2")

    body, headers = json.dumps({"pattern": "ready"}).encode(), {"Authorization": f"Bearer {stack.token}"}
    with urllib.request.urlopen(urllib.request.Request(f"{stack.url}api/grep", body, headers)) as response:
        page = json.load(response)
    assert ([match["text"] for match in page["matches"]], page["cursor"]) == (["ready"], None)
    for request, code in ((Grep("a", ["none"]), "NOT_FOUND"), (Grep("a", cursor="1"), "INVALID")):
        with pytest.raises(termbus.TermbusError) as refusal:
            stack.call(request)
        assert refusal.value.code == code


def test_pages_from_two_workers_give_each_line_once_and_many_runs_take_few_requests(stack):
    long = [stack.wait(stack.start("seq", "1500", pty=pty)) for pty in (False, True, True, False)]
    tiny = [stack.wait(stack.start("echo", "0")) for _ in range(510)]
    with termbus.Client(stack.home) as client:
        expected = [(run.id, "0") for run in reversed(tiny)]
        expected += [(run.id, str(n)) for run in reversed(long) for n in range(1, 1501)]
        assert [(line.id, line.text) for line in client.grep(r"\d")] == expected
        assert len(list(client.grep("", [run.id for run in long], max_per_run=1200))) == 4800
        assert len(list(client.grep("", limit=1600))) == 1600
        assert not list(client.grep("", since_time=tiny[-1].ended_at + 1))
    request, requests = Grep("nowhere"), 1
    while cursor := stack.call(request).cursor:
        request.cursor, requests = cursor, requests + 1
    assert requests < 50


@pytest.mark.crash
def test_the_search_process_yields_is_cut_off_and_dies_with_its_worker_whose_runs_are_then_reported(cold_stack):
    cold_stack.configure("[limits]\npattern_seconds = 0.2")
    stack = cold_stack.up()
    stack.wait(stack.start("echo", "a" * 80 + "!", id="near", worker="taskworker-1"))
    with subprocess.Popen([TERMBUS, "taskworker", "--name", "spare"], env=stack.env) as spare:
        try:
            stack.service("spare")
            stack.wait(stack.start("echo", "a", id="far", worker="spare"))
            code, _, error = _grep(stack, "(a|aa)+$", "near")
            assert code == 2
            assert "limits.pattern_seconds (0.2 s) on a piece of the output of run near, and was cut off" in error
            assert _grep(stack, "-l", "a") == (0, ["far", "near"], "")
            [searcher] = psutil.Process(spare.pid).children()
            assert searcher.nice() == min(os.nice(0) + 10, 19)
            assert mark_of_process(searcher.pid) in (None, mark_of_process(spare.pid))
            searcher.kill()
            until(lambda: not alive(searcher.pid), "the search process to die")
            assert _grep(stack, "a", "far") == (0, ["a"], "")
            [searcher] = psutil.Process(spare.pid).children()
        finally:
            spare.kill()
    until(lambda: not alive(searcher.pid), "the search process to follow its worker")
    error = "termbus: could not search run far: spare is out of reach: try again, or see `termbus status`\n"
    assert _grep(stack, "-l", "a") == (2, ["near"], error)
