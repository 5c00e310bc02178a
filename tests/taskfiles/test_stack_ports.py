"""A stack's ports, and the digests that tell what a second `up` restarts."""

import random
import socket

import pytest

STACK = """
[tasks.migrate]
shell = "migrate"
needs = ["main-db"]
[processes.main-db]
shell = "db"
port = 5433
[processes.api]
shell = "api"
port = "auto"
needs = ["migrate"]
env_file = ".env"
env = { SELF = "localhost:${PORT}", PASS = "$HOME$PORTAL" }
[processes.proxy]
shell = "proxy $TERMBUS_PORT_API"
[processes.mail]
shell = "mail"
"""
DOT_ENV = "PORT=1\nURL=http://$HOST:$PORT\nDB=${TERMBUS_PORT_MAIN_DB}\n"


@pytest.fixture
def stack(project):
    project.toml(STACK)
    project.write(".env", DOT_ENV)
    return project


def test_every_member_is_told_the_ports_and_env_may_refer_to_them(stack):
    plans = stack.stack(env={"HOST": "h"}, ports={"api": 20001})
    for plan in plans.values():
        assert (plan.spec.env["TERMBUS_PORT_API"], plan.spec.env["TERMBUS_PORT_MAIN_DB"]) == ("20001", "5433")
    assert [plan.spec.env.get("PORT") for plan in plans.values()] == ["5433", "20001", None, None, None]
    env = plans["api"].spec.env
    assert [env[name] for name in ("URL", "DB", "SELF")] == ["http://h:20001", "5433", "localhost:20001"]
    assert env["PASS"] == "$HOME$PORTAL"
    assert [key for key, plan in plans.items() if plan.auto_port] == ["api"]


@pytest.mark.parametrize(("family", "host"), [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")])
def test_an_automatic_port_avoids_those_that_are_held_or_taken(stack, family, host):
    def pick(**options):
        random.seed(seed)
        return stack.stack(**options)["api"].port

    seed = random.SystemRandom().random()
    first = pick()
    assert pick() == first
    assert pick(taken_ports=[first]) != first
    with socket.create_server((host, first), family=family):
        assert pick() != first
        assert pick(ports={"api": first}) == first


def test_an_automatic_port_gives_way_to_a_number_in_the_file(stack):
    assert stack.stack(ports={"api": 5433})["api"].port != 5433


def test_two_names_cannot_share_a_variable(project):
    project.toml('[processes]\na-b = { shell = "x", port = 1 }\nA_b = { shell = "x", port = "auto" }\n')
    assert "line 3: the ports of 'a-b' and 'A_b' would both be in TERMBUS_PORT_A_B" in project.stack_refusal()


def test_a_digest_changes_with_the_files_and_the_ports_and_not_with_the_caller(stack):
    def changed(toml=STACK, dot_env=DOT_ENV, port=20001, **options):
        stack.toml(toml)
        stack.write(".env", dot_env)
        return {key for key, plan in stack.stack(ports={"api": port}, **options).items() if plan.digest != before[key]}

    before = {key: plan.digest for key, plan in stack.stack(ports={"api": 20001}).items()}
    assert changed(env={"HOST": "other", "PORT": "9", "EDITOR": "sed"}, clear_env=True) == set()
    assert changed("# note\n" + STACK + 'restart = "on-failure"\n', "# note\n" + DOT_ENV) == set()
    assert changed(STACK + 'restart = "never"\n') == {"mail"}
    assert changed(STACK.replace('"migrate"\n', '"migrate -v"\n')) == {"task:migrate"}
    assert changed(dot_env=DOT_ENV + "MORE=1\n") == changed(dot_env=DOT_ENV.replace("HOST", "NAME")) == {"api"}
    assert changed(port=20002) == {"api", "proxy"}
    assert changed(STACK.replace("5433", "5434")) == {"main-db", "task:migrate", "api"}


def test_a_digest_covers_a_port_that_is_needed_through_a_task(stack):
    stack.write(".env", "")
    before = stack.stack(ports={"api": 20001})["api"].digest
    stack.toml(STACK.replace("5433", "5434"))
    assert stack.stack(ports={"api": 20001})["api"].digest != before
