import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from termbus_contracts.operations.tasks import TaskInput

INPUTS = [
    {"id": "text", "type": "promptString", "description": "Some text"},
    {"id": "port", "type": "promptString", "default": 80},
    {"id": "mode", "type": "pickString", "options": ["-a -b", {"label": "None", "value": ""}], "default": "-a -b"},
    {"id": "key", "type": "promptString", "password": True},
    {"id": "pid", "type": "command", "command": "extension.pickProcess"},
    {"id": "path", "type": "promptString", "default": "${workspaceFolder}/out"},
    {"id": "unused and wrong", "type": 1},
]


def write(project, command, *args, kind="shell", **fields):
    project.vscode({"label": "a", "type": kind, "command": command, "args": args, **fields}, inputs=INPUTS)


def test_a_listing_gives_the_inputs_of_a_task_and_of_its_steps(project):
    first = {"label": "first", "command": "x ${input:mode}", "options": {"env": {"A": "${input:key}${input:text}"}}}
    project.vscode(first, {"label": "a", "command": "${input:text}", "dependsOn": "first"}, inputs=INPUTS)
    assert project.tasks()["a"].inputs == [
        TaskInput(name="mode", default="-a -b", options=["-a -b", ""]),
        TaskInput(name="key", password=True),
        TaskInput(name="text", description="Some text"),
    ]


def test_an_input_takes_the_given_value_or_else_its_default(project):
    project.write("sub/file", "")
    options = {"cwd": "${input:text}", "env": {"PID": "${input:pid}"}}
    write(project, "x", "--port=${input:port}", "${input:pid}", kind="process", options=options)
    spec = project.spec("a", inputs={"text": "sub", "pid": "${input:port} ${env:HOME}"})
    assert spec.argv == ["x", "--port=80", "${input:port} ${env:HOME}"]
    assert (spec.cwd, spec.env) == (str(project.root / "sub"), {"PID": spec.argv[2]})
    assert project.spec("a", inputs={"text": "sub", "pid": "", "port": "1"}).argv == ["x", "--port=1", ""]


@pytest.mark.parametrize(
    ("name", "given_values", "said"),
    [
        ("text", {}, "give --input text=VALUE"),
        ("pid", {}, "give --input pid=VALUE"),
        ("mode", {"mode": "hunter2"}, "must be one of '-a -b', ''"),
        ("port", {"prot": "hunter2"}, "no input 'prot': its inputs are port"),
        ("other", {}, "${input:other} is not in the file's `inputs`"),
        ("unused and wrong", {}, "`type`"),
    ],
)
def test_a_missing_or_wrong_input_is_refused_without_its_value(project, name, given_values, said):
    write(project, f"echo ${{input:{name}}}")
    message = project.refusal("a", inputs=given_values).message
    assert said in message
    assert "hunter2" not in message


@settings(max_examples=15)
@given(st.text(" \n'\"\\$`;&|#*(){}!a=~", min_size=1, max_size=8))
@example("'; echo no #")
@example('"$(echo no)`echo no`\\')
def test_a_typed_value_stays_text_wherever_it_stands_in_a_shell_line(project, value):
    words = ["${input:text}", "'<${input:text}>'", '"<${input:text}>"', '"$(printf %s. ${input:text})"']
    expected = f"[{value}][<{value}>][<{value}>][{value}.]"
    write(project, f"printf '[%s]' {' '.join(words)} # ${{input:text}}")
    assert project.printed("a", inputs={"text": value}) == expected
    strong, weak = ({"value": "${input:text}", "quoting": quoting} for quoting in ("strong", "weak"))
    write(project, "printf", "'[%s]'", "${input:text}", "a ${input:text}", strong, weak)
    assert project.printed("a", inputs={"text": value}) == f"[{value}][a {value}][{value}][{value}]"


def test_a_default_may_hold_variables_and_is_still_one_word(project):
    write(project, "printf '[%s]' ${input:path}")
    assert project.printed("a") == f"[{project.root}/out]"


def test_an_option_is_the_files_own_text_and_an_empty_value_is_no_word(project):
    write(project, "printf '[%s]' ${input:mode} ${input:text}")
    assert project.printed("a", inputs={"text": ""}) == "[-a][-b]"


@pytest.mark.parametrize(
    "line", ["echo `echo X`", "cat <<END\nX\nEND", "echo $((X))", "echo \\X", "echo $X", 'echo "$(case a in a) X']
)
def test_where_quotes_do_not_protect_a_value_only_a_plain_one_is_taken(project, line):
    write(project, line.replace("X", "${input:text}"))
    assert project.spec("a", inputs={"text": "1"}).argv[-1] == line.replace("X", "1")
    assert "${input:text} is refused" in project.refusal("a", inputs={"text": "$(id)"}).message


@pytest.mark.parametrize(
    ("executable", "line"),
    [("cmd", 'go "a&\'$b" "a&\'$b" \'"a&\'$b"\''), ("pwsh", "go a`&`'`$b \"a&'`$b\" 'a&''$b'")],
)
def test_a_value_is_quoted_for_the_shells_of_windows(project, executable, line):
    write(project, "go ${input:text} \"${input:text}\" '${input:text}'", options={"shell": {"executable": executable}})
    assert project.spec("a", inputs={"text": "a&'$b"}).argv[-1] == line


@pytest.mark.parametrize("value", ["*.c", "~", " a"])
def test_a_value_that_powershell_would_expand_or_trim_is_put_in_quotes(project, value):
    write(project, "go ${input:text}", options={"shell": {"executable": "pwsh"}})
    assert project.spec("a", inputs={"text": value}).argv[-1] == f"go '{value}'"


@pytest.mark.parametrize("kind", ["process", "shell"])
def test_a_password_reaches_the_program_only_through_variables_that_are_not_stored(project, kind):
    project.write("show", '#!/bin/sh\necho "$1 $PIN"').chmod(0o755)
    write(project, "./show", "-p${input:key}", kind=kind, options={"env": {"PIN": "${input:key}"}})
    inputs = {"key": "it's hunter2"}
    assert project.printed("a", inputs=inputs) == "-pit's hunter2 it's hunter2\n"
    plan = project.plan("a", inputs=inputs)
    assert plan.secret_inputs == ["key"]
    spec = plan.steps[0].spec
    spec.env = {name: value for name, value in spec.env.items() if not name.endswith("_SECRET")}
    assert "hunter2" not in repr([plan, project.dry_run("a", inputs=inputs)])
