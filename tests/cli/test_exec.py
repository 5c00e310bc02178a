import json
import subprocess

from termbus_contracts.config import MIB
from termbus_contracts.operations.commands import PACE_SECONDS, GetCommand
from termbus_contracts.operations.output import Expect, Read
from tests.support.waiting import until


def test_exec_prints_the_output_and_exits_with_the_code_and_history_lists_it(stack, sh):
    sh("termbus new --name api; mkdir sub")
    assert sh("termbus exec api 'cd sub; export WHO=me'").returncode == 0
    done = sh(
        r"""termbus exec api 'echo $WHO ${PWD##*/}; printf "1%%\r"; sleep 0.2; printf "\e[1m99%%\e[m"; (exit 3)'"""
    )
    assert (done.returncode, done.stdout, done.stderr) == (3, "me sub\n99%", "")
    assert sh("termbus exec api 'seq 100000'").stdout == "".join(f"{number}\n" for number in range(1, 100_001))
    result = json.loads(sh("termbus exec api 'echo hi' --json").stdout)
    assert (result["output"], result["command"]["number"]) == ("hi\n", 4)

    late = sh("termbus exec api 'echo early; sleep 600' --timeout 0.5")
    assert (late.returncode, "command 5 goes on" in late.stderr) == (124, True)
    busy = sh("termbus exec api true")
    assert (busy.returncode, "is running command 5, 'echo early; sleep 600'" in busy.stderr) == (125, True)
    rows = [line.split("\t") for line in sh("termbus history api").stdout.splitlines()]
    assert [(row[0], row[1], row[5]) for row in rows[3:]] == [
        ("4", "0", "echo hi"),
        ("5", "running", "echo early; sleep 600"),
    ]
    assert json.loads(sh("termbus history api --json").stdout)[1]["cwd"] == str(stack.root / "sub")
    assert sh("termbus history api 4").stdout == "hi\n"


def test_a_flood_waits_for_a_slow_reader(stack):
    terminal = stack.shell(name="api")
    argv = [stack.termbus, "exec", "api", "seq -f %0999g 6000"]
    with subprocess.Popen(argv, env=stack.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        until(lambda: stack.call(Read(terminal.id, limit=0)).end > MIB)
        stack.call(Expect(terminal.id, idle=0.3))
        held_at = stack.call(Read(terminal.id, limit=0)).end
        assert process.communicate() == (b"".join(b"%0999d\n" % number for number in range(1, 6001)), b"")
    assert held_at < 4 * MIB


def test_a_reader_that_leaves_does_not_hold_the_command_up(stack, sh):
    terminal = stack.shell(name="api")
    done = sh("(termbus exec api 'seq -f %0999g 6000'; echo $? >&2) | head -c 3")
    assert (done.stdout, done.stderr) == ("000", "141\n")
    assert stack.call(GetCommand(terminal.id, 1, wait=PACE_SECONDS - 1, limit=0)).command.exit_code == 0


def test_ctrl_c_interrupts_the_command_and_a_question_is_explained(stack, outer):
    terminal = stack.shell(name="api")
    outer.enter("""termbus exec api 'echo st""arted; sleep 600'; echo code=$?""")
    outer.shows("started")
    outer.press("C-c")
    outer.shows("code=130")
    outer.enter("""termbus exec api 'read -p "Na""me? " name; echo hello $name'; echo code=$?""")
    outer.shows(f"waits for input: answer with `termbus send {terminal.id}`")
    outer.shows("\nName?")
    stack.cli("send", "api", "world", "--enter")
    outer.shows("Name? world\nhello world\ncode=0")


def test_expect_takes_a_pattern_and_send_a_paste(stack, sh):
    run = stack.start(
        shell=r"seq 20000; printf 'on \033[1mhttp://localhost:%s\033[m (é)\r\n' 8123; sleep 600", pty=True
    )
    assert sh(f"termbus expect {run.id} --regex 'http://\\S+'").stdout == "http://localhost:8123\n"
    seen = json.loads(sh(rf"termbus expect {run.id} --regex '^on .*:(\d+) \((\w)\)(!)?$' --json").stdout)
    assert (seen["groups"], seen["offset"]) == (["8123", "é", None], len(stack.output(run).rstrip()))
    assert "not a regular expression" in sh(f"termbus expect {run.id} --regex '('").stderr
    assert "is too large" in sh(f"termbus expect {run.id} --timeout 1 --regex '(a{{1000}}){{200}}'").stderr
    slow = stack.start(shell="printf %05000d; echo !; sleep 600")
    assert "limits.pattern_seconds" in sh(f"termbus expect {slow.id} --regex '(0|00)+(?:0|\\d\\d)+x?$'").stderr

    for mode, pasted in (("h", "\x1b[200~a\rb\u241b[201~\x1b[201~"), ("l", "a\rb\x1b[201~")):
        reader = stack.start(
            shell=f"stty raw -echo; : >{mode}; printf '\\033[?2004{mode}ready'; cat >>{mode}", pty=True
        )
        stack.expect(reader, "ready")
        sh(rf"printf 'a\nb\033[201~' | termbus send {reader.id} --paste")
        until(lambda: (stack.root / mode).read_bytes() == pasted.encode())  # noqa: B023
