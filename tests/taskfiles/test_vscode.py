import pytest

from termbus_taskworker.taskfiles.vscode.task_config import PLATFORM

SHOW = ["printf", "'[%s]'"]


def shell(label, command, *args, **fields):
    return {"label": label, "type": "shell", "command": command, "args": args, **fields}


def test_a_process_task_passes_its_arguments_untouched(project):
    args = ["a b", "$HOME", "; id", "", {"value": "c d", "quoting": "weak"}]
    project.vscode({"label": "a", "type": "process", "command": "printf", "args": ["[%s]", *args]})
    assert project.printed("a") == "[a b][$HOME][; id][][c d]"


@pytest.mark.parametrize(
    ("argument", "printed"),
    [
        ("a b", "[a b]"),
        ("$WORD", "[one][two]"),
        ("${WORD}", "[one][two]"),
        ("$WORD too", "[$WORD too]"),
        ('"a $WORD"', "[a one two]"),
        ("--name='a b'", "[--name=a b]"),
        ("a\\ b", "[a b]"),
        ("a && echo", "[a && echo]"),
        ("${env:WORD}", "[one two]"),
        ({"value": "$WORD", "quoting": "weak"}, "[one two]"),
        ({"value": "it's $WORD", "quoting": "strong"}, "[it's $WORD]"),
        ({"value": "it's here", "quoting": "escape"}, "[it's here]"),
    ],
)
def test_a_shell_tasks_arguments_are_quoted_as_in_vs_code(project, argument, printed):
    project.vscode(shell("a", *SHOW, argument))
    assert project.printed("a", env={"WORD": "one two"}) == printed


def test_a_lone_command_is_a_line_for_the_users_shell(project):
    project.vscode(shell("a", "[[ 1 ]] && echo {a,b} | tr ' ' -"))
    assert project.printed("a") == "a-b\n"


def test_a_program_in_a_folder_with_a_space_is_found(project):
    project.write("go.sh", "#!/bin/sh\necho went\n").chmod(0o755)
    project.vscode(shell("a", "${workspaceFolder}/go.sh"))
    assert project.printed("a") == "went\n"


@pytest.mark.parametrize(
    ("options", "argv"),
    [
        ({"executable": "zsh"}, ["zsh", "-c", "x"]),
        ({"executable": "pwsh", "args": ["-Command"]}, ["pwsh", "-Command", "x"]),
        ({"args": ["-l"]}, ["/bin/bash", "-l", "-c", "x"]),
    ],
)
def test_options_choose_the_shell(project, options, argv):
    project.vscode(shell("a", "x", options={"shell": options}))
    assert project.spec("a").argv == argv


@pytest.mark.parametrize(
    ("executable", "arguments"),
    [
        ("cmd", ["/d", "/s", "/c", '"C:\\my tools\\go.exe" "it is" "a b" "c d" *.c']),
        ("C:\\Windows\\CMD.EXE", ["/d", "/s", "/c", '"C:\\my tools\\go.exe" "it is" "a b" "c d" *.c']),
        ("pwsh.exe", ["-c", "& 'C:\\my tools\\go.exe' 'it is' \"a b\" c` d *.c"]),
    ],
)
def test_the_shells_of_windows_get_their_own_flags_and_quotes(project, executable, arguments):
    args = ["it is", {"value": "a b", "quoting": "weak"}, {"value": "c d", "quoting": "escape"}, "*.c"]
    project.vscode(shell("a", "C:\\my tools\\go.exe", *args, options={"shell": {"executable": executable}}))
    assert project.spec("a").argv == [executable, *arguments]


def test_options_are_laid_from_the_file_to_its_platform_to_the_task_to_its_platform(project):
    def env(names, value):
        return {"options": {"env": dict.fromkeys(names, value)}}

    project.write("sub/file", "")
    own = {PLATFORM: {"command": "here", **env("D", 4)}, "windows": {"command": "elsewhere"}}
    top = {"options": {"cwd": "${workspaceFolder}/sub", **env("ABCD", "1")["options"]}, PLATFORM: env("BCD", "2")}
    project.vscode({"label": "a", "command": "anywhere", "args": ["x"], **env("CD", "3"), **own}, **top)
    spec = project.spec("a")
    assert (spec.argv, spec.cwd) == (["here", "x"], str(project.root / "sub"))
    assert spec.env == {"A": "1", "B": "2", "C": "3", "D": "4"}


def test_a_file_can_give_the_command_and_a_platform_its_own_tasks(project):
    own = {PLATFORM: {"tasks": [{"label": "b", "command": "own"}]}}
    project.vscode({"label": "a", "args": ["all"]}, {"label": "b"}, command="make", args=["-s"], **own)
    assert {name: project.spec(name).argv for name in project.tasks()} == {"a": ["make", "-s", "all"], "b": ["own"]}


def test_variables_that_need_no_editor_are_filled_in(project):
    project.write(".vscode/settings.json", '{"tool.path": "${workspaceFolderBasename}/bin", // ours\n}')
    args = ["${workspaceFolder}${/}a", "${userHome}", "${env:A}${env:UNSET}", "${config:tool.path}", "${other}"]
    project.vscode({"label": "a", "command": "x", "args": args, "options": {"env": {"B": "${env:A}:b"}}})
    spec = project.spec("a", env={"A": "a", "HOME": "/home/me"})
    assert spec.argv[1:] == [f"{project.root}/a", "/home/me", "a", "my project/bin", "${other}"]
    assert spec.env["B"] == "a:b"


@pytest.mark.parametrize("kind", ["process", "shell"])
def test_a_secret_reaches_the_program_and_stays_out_of_the_runs_argv(project, kind):
    args = ["%s,", "Bearer ${env:API_TOKEN}", "--key=${env:DB_PASSWORD}"]
    project.vscode({"label": "a", "type": kind, "command": "printf", "args": args})
    env = {"API_TOKEN": "it's hunter2", "DB_PASSWORD": "hunter2"}
    assert project.printed("a", env=env) == "Bearer it's hunter2,--key=hunter2,"
    assert "hunter2" not in repr([project.listing(), project.dry_run("a", env=env)])


def test_a_variable_cannot_fetch_what_the_worker_withholds(project, monkeypatch):
    monkeypatch.setenv("WORKERS_TOKEN", "hunter2")
    project.vscode({"label": "a", "command": "echo", "args": ["[${env:WORKERS_TOKEN}]"]})
    assert project.printed("a") == "[]\n"


def test_npm_tasks_use_the_manager_of_their_package(project):
    project.write("package.json", {"scripts": {"lint": "x"}})
    project.write("web/package.json", {"packageManager": "yarn@4.0.0"})
    project.vscode(
        {"type": "npm", "script": "build", "path": "web/"},
        {"type": "npm", "script": "install"},
        {"label": "all", "dependsOn": ["npm: install", "npm: build - web", {"type": "npm", "script": "lint"}]},
    )
    assert [(step.spec.argv, step.spec.cwd) for step in project.steps("all")[:-1]] == [
        (["npm", "install"], str(project.root)),
        (["yarn", "run", "build"], str(project.root / "web")),
        (["npm", "run", "lint"], str(project.root)),
    ]


def test_a_dependency_on_an_npm_task_needs_no_entry_of_its_own(project):
    project.write("package.json", {"packageManager": "pnpm@9.0.0"})
    project.write("web/package.json", {"packageManager": "yarn@4.0.0", "scripts": {"build": "x"}})
    needs = ["npm: install", {"type": "npm", "script": "install", "path": "web/"}, "npm: build - web"]
    project.vscode(shell("a", "x", dependsOn=needs), shell("b", "x", dependsOn="npm: install - nowhere"))
    assert [(step.name, step.spec.argv, step.spec.cwd) for step in project.steps("a")[:-1]] == [
        ("npm: install", ["pnpm", "install"], str(project.root)),
        ("npm: install - web", ["yarn", "install"], str(project.root / "web")),
        ("npm: build - web", ["yarn", "run", "build"], str(project.root / "web")),
    ]
    assert list(project.tasks()) == ["a", "b"]
    assert "which is not a task" in project.refusal("b").message


def test_a_packages_own_install_script_keeps_its_name(project):
    project.write("package.json", {"scripts": {"install": "x"}})
    project.vscode(shell("a", "x", dependsOn="npm: install"))
    assert project.steps("a")[0].spec.argv == ["npm", "run", "install"]


def test_a_listing_names_the_packages_own_manager(project):
    project.write("package.json", {"packageManager": "pnpm@9.0.0"})
    project.vscode({"type": "npm", "script": "build"}, {"type": "npm", "script": "install"})
    assert [task.command for task in project.listing().tasks] == ["pnpm run build", "pnpm install"]


def test_a_sequence_holds_back_each_dependency_with_all_that_it_needs(project):
    project.vscode(
        shell("clean", "x"),
        shell("generate", "x"),
        shell("build", "x", dependsOn="generate", group={"kind": "build", "isDefault": True}),
        {"label": "rebuild", "dependsOn": ["clean", "${defaultBuildTask}"], "dependsOrder": "sequence"},
        {"label": "both", "dependsOn": ["clean", "generate"]},
    )
    assert project.order("rebuild")[:3] == [("clean", []), ("generate", ["clean"]), ("build", ["clean", "generate"])]
    assert project.order("both") == [("clean", []), ("generate", []), ("both", ["clean", "generate"])]


def test_background_tasks_can_be_gathered_but_not_waited_for(project):
    project.vscode(
        shell("watch", "x", isBackground=True),
        {"label": "dev", "dependsOn": ["watch"]},
        shell("serve", "x", dependsOn="dev"),
    )
    assert project.order("dev") == [("watch", []), ("dev", ["watch"])]
    assert "wait for ever for the background task 'watch'" in project.refusal("serve").message


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"type": "gulp", "task": "x"}, "type 'gulp'"),
        ({"command": "gcc", "args": ["${file}"]}, "${file}"),
        ({"command": "x", "options": {"cwd": "${input:where}"}}, "${input:where}"),
        ({"command": "${command:python.interpreterPath}"}, "${command:python.interpreterPath}"),
        ({"command": "${config:unset}"}, "${config:unset}"),
        ({"command": "${workspaceFolder:other}/x"}, "another folder"),
        ({"command": "x", "args": "y"}, "`args`"),
        ({"windows": {"command": "x"}}, "for this platform"),
    ],
)
def test_a_task_that_cannot_be_supported_is_refused_by_name_and_the_rest_load(project, fields, said):
    project.vscode({"label": "odd one", **fields}, shell("fine", "x"))
    assert said in project.tasks()["odd one"].problem
    assert project.refusal("odd one").message.startswith("the task 'odd one' cannot run: .vscode/tasks.json: ")
    assert project.tasks()["fine"].problem is None
