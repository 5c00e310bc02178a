import subprocess

JUSTFILE = '''\
set shell := [
"sh", "-c"]
export URL := "http://localhost:80" # a: comment
stamp := `touch ran`
text := """
not-a-recipe:
"""
choice := if "a" == "b" {
"x:"
} else { 'y' }
alias s := show
import 'parts/more.just'
import? 'missing.just'
mod docs
mod? absent
mod other "parts/other.just"

# Shows: its words
[positional-arguments]
@show first="a:b" \\
  *rest=(URL + ':'):
    printf '[%s]' "$@"

script: show && _helper
\t#!/bin/sh
\t# it's not closed (

\tlabel: x
_helper:
bracketed a=(
"x"
):
[group('private'), private]
hidden:
[group("windows")]
import:
[windows]
elsewhere:
[windows]
both:
[unix]
both:
mod target:
'''


def test_a_listing_has_the_recipes_that_just_lists_and_runs_nothing(project):
    project.write("justfile", JUSTFILE)
    project.write("parts/more.just", "import 'most.just'\nmore:\n")
    project.write("parts/most.just", "most:")
    project.write("parts/other.just", "a:\n")
    project.write("docs/mod.just", "build:\n  @echo built\n_private:\n")
    listed = project.tasks()
    assert not (project.root / "ran").exists()
    assert set(listed) == set(subprocess.check_output(["just", "--summary"], cwd=project.root, text=True).split())
    assert project.printed("docs::build") == "built\n"
    assert project.printed("s", args=["-k", "a b"]) == "[-k][a b]"
    assert project.printed("just:hidden") == ""


def test_a_broken_justfile_is_left_for_just_to_explain(project):
    project.write(".justfile", "import '.justfile'\ngood:\n@\nalias\nmod\n) x := 'open\n[")
    assert [(task.name, task.source, task.problem) for task in project.listing().tasks] == [("good", ".justfile", None)]
