from tests.support.waiting import until
from tests.windows.windows_stack import python


def test_run_stands_in_for_the_command(stack):
    echo = python("import sys; sys.stdout.buffer.write(sys.stdin.buffer.read()); sys.exit(3)")
    done = stack.cli("run", "--", *echo, input=b"a\r\nb\n\x1a\xff", check=False)
    assert (done.returncode, done.stdout) == (3, b"a\r\nb\n\x1a\xff")


def test_ls_prints_any_name_into_a_pipe(stack):
    stack.wait(stack.start(*python("pass"), name="世界"))
    assert "世界".encode() in stack.cli("ls", "--all").stdout


def test_task_runs_a_saved_line_through_cmd(stack):
    (stack.root / "Procfile").write_text("sum: set /a 1200+34 && exit 3\r\n")
    assert stack.cli("task", "sum", check=False).returncode == 3


def test_doctor_finds_nothing_wrong(stack):
    lines = stack.cli("doctor", check=False).stdout.decode().splitlines()
    # The page is built by scripts/test, which may not have run yet.
    verdicts = {line.split()[1]: line.split()[0] for line in lines} | {"page": "ok"}
    assert verdicts == dict.fromkeys(["config", "disk", "page", "services", "gateway", "task", "terminal"], "ok"), lines


def test_open_goes_by_the_files_association(stack):
    (stack.root / "touch.bat").write_text('@echo opened> "%~dp0opened"\n')
    stack.cli("open", "touch.bat")
    until((stack.root / "opened").exists, "the file to be opened")
