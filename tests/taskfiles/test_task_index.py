def test_the_lower_sources_take_no_name_that_means_a_task_of_a_higher_one(project):
    project.write("package.json", {"scripts": {"build": "x", "make:all": "x"}})
    project.vscode({"label": "a", "command": "x", "dependsOn": "npm: build"})
    project.write("Makefile", "build all npm\\:build:\n")
    project.write("justfile", "all:\nlast:\nalias build := last\n")
    project.write("pyproject.toml", 'tool.poe.tasks = { last = "x", "npm: build" = "x" }\ntool.pdm.scripts.last = "x"')
    assert list(project.tasks())[3:] == [
        *("make:build", "all", "make:npm:build", "just:all", "last"),
        *("poe:last", "poe:npm: build", "pdm:last"),
    ]
    assert {project.steps(name)[0].spec.argv[0] for name in ("build", "npm:build", "make:all", "a")} == {"npm"}
    assert project.spec("just:build").argv == ["just", "build"]


def test_a_typo_in_a_higher_file_gives_its_name_to_no_unlisted_task(project):
    project.toml("[tasks.deploy]\nshell = oops")
    project.write("justfile", "[private]\ndeploy:\n")
    assert project.refusal("deploy").code == "NOT_FOUND"
