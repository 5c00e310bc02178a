import pytest

MAKEFILE = """\
# A comment: with a colon
URL := http://localhost:80
TOOLS = lint \\
\tformat
STAMP := $(shell touch ran)
include parts/*.mk
-include missing.mk $(STAMP)
export PATH := bin:$(PATH)
vpath %.c src:lib

.PHONY: all $(TOOLS) docs.html by-pattern
all: app main.o ## Build: everything
\t@echo "all: done" \\
not-a-target: at all
app test:: ; @echo $@ $(A) "$(B)"
$(TOOLS): %: ; @:
only-a-variable: FLAGS = -v
docker\\:build docs.html &: ; @echo $@
main.o out/file: ; @echo made $@
by-%: ; @:
$(addprefix x,y): ; @:
.c.o:

define TEMPLATE
defined: never
\tendef
endef

ifeq ($(OS),a:b)
one-branch:
else
  other-branch: ; @:
endif
"""


def test_a_listing_finds_the_targets_that_make_knows_and_runs_nothing(project):
    project.write("Makefile", MAKEFILE)
    project.write("parts/a.mk", "included: ; @:\n")
    names = ["included", "all", "app", "test", "lint", "format", "docker:build", "docs.html"]
    assert list(project.tasks()) == [*names, "one-branch", "other-branch"]
    assert not (project.root / "ran").exists()
    for name in [*names, "other-branch", "by-pattern", "out/file"]:
        project.printed(name)
    assert project.printed("make:main.o", args=["--silent"]) == "made main.o\n"
    assert project.printed("test", args=["A=1", "B=two words", "--silent"]) == "test 1 two words\n"


def test_the_file_that_make_would_read_is_the_one_listed(project):
    for name in ("Makefile", "makefile", "GNUmakefile"):
        project.write(name, f"# caf\xe9\n.RECIPEPREFIX = >\nwhich:\n>@echo file: {name}\n".encode("latin-1"))
        assert [(task.name, task.source) for task in project.listing().tasks] == [("which", name)]
        assert project.printed("which", args=["--silent"]) == f"file: {name}\n"


@pytest.mark.parametrize(
    "trouble", ["include Makefile", "A = $(A) $(A) $(A) $(A)\n$(A):", "A := $(A)$(A) x\n" * 60, "--eval=x $(:", "\\"]
)
def test_an_odd_makefile_still_gives_its_other_targets(project, trouble):
    project.write("Makefile", f"good:\n{trouble}")
    assert list(project.tasks()) == ["good"]
