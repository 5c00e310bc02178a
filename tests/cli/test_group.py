import json

from termbus_contracts.operations.catalog import ListRuns


def test_a_person_is_told_that_a_group_is_paused_and_can_resume_it(stack, outer):
    assert stack.cli("group", "a b", "--pause", "--limit", 3).stdout == "a b\tpaused\t0\t0\t3\tyes\n"
    (stack.root / "termbus.toml").write_text('[tasks.saved]\nshell = "true"\ngroup = "a b"\npriority = 7')
    hint = "its group a b is paused: resume it with `termbus group 'a b' --resume`"
    assert hint in stack.cli("task", "-b", "saved").stderr
    outer.enter("termbus ls; termbus run -g 'a b' --priority -2 -- expr 6000 + 7")
    outer.shows(hint)
    assert "(waits for paused group" in outer.screen()
    assert [run.priority for run in stack.call(ListRuns()).runs] == [-2, 7]
    assert [(it["name"], it["queued"]) for it in json.loads(stack.cli("group", "--json").stdout)] == [("a b", 2)]
    changed = json.loads(stack.cli("group", "a b", "--resume", "--reset", "--json").stdout)
    assert (changed["paused"], changed["limit"]) == (False, 1)
    outer.shows("6007")
    assert "Name the group" in stack.cli("group", "--pause", check=False).stderr
