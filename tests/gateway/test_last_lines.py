"""`preview` and `tail`, which the page's overview and its stacks' logs read, and stacks outside any workspace."""

from termbus_contracts.operations.output import GetPreview, Tail


async def post(http, path, body):
    async with http.post(f"api/{path}", json=body) as response:
        return await response.json()


async def test_a_preview_has_the_last_lines_that_a_person_would_see(stack, http):
    drawn = r"printf '\033[?1049h\033[5Hlow\033[Hhigh\033[7H╰──╯\033[6Hend'; cat"
    full_screen = stack.start(shell=drawn, pty=True)
    piped = stack.start(shell=r"seq 5000; printf '\n\033[31m10%%\r99%%\033[m'")
    stack.expect(full_screen, "end")
    stack.wait(piped)
    batch = {"requests": [{"id": id} for id in (full_screen.id, "gone", piped.id)]}
    assert (await post(http, "batch/preview", batch))["results"] == [
        {"lines": ["high", "low", "end"]},
        None,
        {"lines": ["4996", "4997", "4998", "4999", "5000", "99%"]},
    ]
    stack.type(full_screen, "less")
    stack.expect(full_screen, "less")
    assert stack.call(GetPreview(full_screen.id)).lines[-1] == "endless"


def test_a_tail_gives_each_line_once_and_says_what_it_left_out(stack):
    run = stack.start(shell=r"printf 'a\n\033[1mb\033[m\nhal'; read x; echo f; seq 3; read x; seq 100000", stdin="pipe")
    stack.expect(run, "hal")
    first = stack.call(Tail(run.id))
    assert ([line.text for line in first.lines], first.unfinished.text, first.skipped) == (["a", "b"], "hal", False)
    stack.type(run, "\n")
    stack.expect(run, "3\n")
    second = stack.call(Tail(run.id, first.next))
    assert ([line.text for line in second.lines], second.unfinished) == (["half", "1", "2", "3"], None)
    assert first.lines[0].time < second.lines[0].time
    assert stack.call(Tail(run.id, first.next, lines=3)).skipped
    stack.type(run, "\n")
    stack.wait(run)
    third = stack.call(Tail(run.id, second.next, lines=2))
    assert ([line.text for line in third.lines], third.skipped) == (["99999", "100000"], True)
    assert stack.call(Tail(run.id, third.next)).lines == []


async def test_stacks_are_reached_by_folder_and_a_workspaces_is_listed_while_it_is_down(stack, http):
    async def listed():
        async with http.get("api/stacks?workspace=work") as response:
            return {it["root"]: (it["up"], it["warnings"]) for it in (await response.json())["stacks"]}

    outside = str(stack.user_home)
    (stack.user_home / "Procfile").write_text("idle: sleep 600\n")
    assert (await post(http, "stack/up", {"cwd": outside}))["started"] == ["idle"]
    assert await listed() == {outside: (True, [])}
    assert not (await post(http, "stack/down", {"cwd": outside}))["up"]
    (stack.root / "termbus.toml").write_text('[processes.api]\nargv = ["cat"]\n')
    assert await listed() == {str(stack.root): (False, [])}
    (stack.root / "termbus.toml").write_text('[processes.api]\nargv = ["cat"]\nrestrat = "never"\n')
    assert "restrat" in (await listed())[str(stack.root)][1][0]
