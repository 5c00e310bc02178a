import json
import shutil
import uuid

from termbus_contracts.operations.catalog import Get, ListRuns


def test_stopping_a_group_starts_none_of_its_queue(stack):
    runs = [stack.start("sleep", "100", group="one") for _ in range(4)]
    stack.cli("stop", "--group", "one")
    assert [(run.status, bool(run.pid)) for run in map(stack.get, runs)] == [
        ("stopped", True),
        *[("stopped", False)] * 3,
    ]


def test_an_unknown_id_does_not_spare_the_others(stack):
    stack.start("sleep", "100", id="it")
    done = stack.cli("kill", "nobody", "it", check=False)
    assert (done.returncode, done.stdout) == (1, "it\tstopped\tSIGKILL\n")
    assert "nobody" in done.stderr


def test_kill_by_name_can_list_first(stack):
    name = f"tb{uuid.uuid4().hex[:10]}"
    run = stack.start(str(shutil.copy(shutil.which("sleep"), stack.root / name)), "100")
    assert stack.cli("kill", "--name", name, "--list").stdout == f"{run.pid}\t{name}\t{run.id}\tfound\n"
    assert stack.get(run).status == "running"
    stack.cli("kill", "--name", name)
    assert stack.wait(run).signal == "SIGKILL"
    assert stack.cli("kill", "--name", name, check=False).returncode == 1


def test_rm_refuses_a_live_run_unless_forced(stack):
    stack.start("sleep", "100", id="it")
    assert "--force" in stack.cli("rm", "it", check=False).stderr
    stack.cli("rm", "-f", "it")
    assert stack.call(ListRuns()).runs == []


def test_a_rerun_names_the_secret_that_it_lacks_and_can_be_given_it(stack):
    stack.cli("run", "--id", "it", "-e", "A_TOKEN=one", "-c", "echo $A_TOKEN")
    assert "A_TOKEN" in stack.cli("rerun", "it").stderr
    id = stack.cli("rerun", "it", "-e", "A_TOKEN=two").stdout.strip()
    assert stack.cli("logs", "-f", id).stdout == "two\n"


def test_a_workspace_and_its_process_are_managed(stack, tmp_path):
    assert stack.cli("workspace", "add", tmp_path, "--id", "shop").stdout == "shop\n"
    stack.cli("workspace", "process", "shop", "--", "sleep", "100")
    assert f"shop\t-\t{tmp_path}\tsleep 100\n" in stack.cli("workspace").stdout
    id = stack.cli("workspace", "start", "shop").stdout.strip()
    assert stack.cli("workspace", "status", "shop").stdout == f"running (run {id})\n"
    stack.cli("workspace", "rm", "shop")
    assert (stack.call(Get(id)).status, tmp_path.exists()) == ("stopped", True)
    assert len(json.loads(stack.cli("workspace", "list", "--json").stdout)) == 1


def test_a_listed_profile_opens_a_terminal(stack):
    assert "bash" in [line.split("\t")[0] for line in stack.cli("profiles").stdout.splitlines()]
    run = json.loads(stack.cli("new", "--profile", "bash", "--cols", "120", "--json").stdout)
    assert (run["kind"], run["profile"], run["cols"], run["cwd"]) == ("terminal", "bash", 120, str(stack.root))
