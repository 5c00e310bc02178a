"""Readiness probes, against real runs."""

import asyncio
import os
import shlex
import socket
import ssl
import subprocess
import sys
from contextlib import asynccontextmanager

import psutil
import pytest

from termbus_contracts.errors import TermbusError
from termbus_contracts.stack_plans import AwaitReady, Probe, Readiness
from termbus_workercore import system
from termbus_workercore.ports import describe_holder
from termbus_workercore.run.lifecycle import Cause
from termbus_workercore.system import portable_listening
from termbus_workercore.system.interface import Listener
from termbus_workercore.system.linux import sock_diag
from tests.support.stack import alive, program
from tests.support.waiting import eventually

READY = Readiness(True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def probe(worker, run, **fields):
    return worker.ask(AwaitReady(run.spec.id, Probe(**fields)), run)


def server(address, port):
    return shlex.join(program("answers_ok", address, port))


async def pids_in(path, count=1):
    await eventually(lambda: path.exists() and path.read_text().count("\n") >= count)
    return [int(word) for word in path.read_text().split()]


@asynccontextmanager
async def mock_server(answers, address="127.0.0.1", tls=None):
    """It gives each request the next answer, and the last for ever. None is no answer at all."""
    requests, writers = [], []

    async def serve(reader, writer):
        writers.append(writer)
        try:
            requests.append(await reader.readuntil(b"\r\n\r\n"))
        except (asyncio.IncompleteReadError, OSError):
            return
        if (answer := answers[min(len(requests), len(answers)) - 1]) is not None:
            writer.write(answer)
            writer.close()

    async with await asyncio.start_server(serve, address, 0, ssl=tls) as listening:
        yield listening.sockets[0].getsockname()[1], requests
        for writer in writers:
            writer.close()


@pytest.mark.parametrize(
    ("address", "line", "pty"),
    [
        ("127.0.0.1", "exec {}", False),
        ("::1", "{}; true", True),
        ("127.0.0.1", "(setsid env -i {} &); sleep 600", False),
    ],
    ids=["itself", "a child on IPv6", "a daemon"],
)
async def test_a_run_is_ready_once_any_process_of_its_tree_listens(worker, address, line, pty):
    port = free_port()
    run = worker.start(shell=line.format(server(address, port)), pty=pty)
    assert await probe(worker, run, port=port) == READY
    socket.create_connection((address, port)).close()
    assert await probe(worker, run, port=port, http=f"http://127.0.0.1:{port}/") == READY


async def test_a_port_that_another_run_holds_is_not_ready_and_its_holder_is_named(worker):
    port = free_port()
    other = worker.start(shell=f"exec env -i {server('127.0.0.1', port)}", name="old")
    assert await probe(worker, other, port=port) == READY
    run, pid = worker.start("sleep", "600"), other.child.process.pid
    holder = (
        f"port {port} is held by {psutil.Process(pid).name()} (pid {pid}), of the termbus run old ({other.spec.id})"
    )
    answer = await probe(worker, run, port=port, timeout=1)
    assert answer == Readiness(False, f"its probe (port {port}) did not pass within 1 s: {holder}")
    assert (await probe(worker, run, port=port, http=f"http://localhost:{port}/", timeout=1)).message.endswith(holder)


async def test_http_goes_to_the_runs_own_address_while_another_program_has_the_other(worker):
    async with mock_server([b"HTTP/1.1 500 No\r\n\r\n"]) as (port, requests):
        run = worker.start(shell=server("::1", port))
        assert await probe(worker, run, port=port, http=f"http://localhost:{port}/") == READY
    assert requests == []


@pytest.mark.parametrize("finder", [system, portable_listening])
async def test_only_a_listening_socket_holds_a_port(worker, finder):
    other = worker.start("sleep", "600").child.process.pid
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as listening:
        port = listening.getsockname()[1]
        found = finder.find_listeners(port)
        assert [listener.address for listener in found] == ["::1"]
        assert (finder.held_by(os.getpid(), port, found), finder.held_by(other, port, found)) == (found, [])
        with socket.create_connection(("::1", port)) as client:
            # The side that closes first stays in TIME_WAIT.
            listening.accept()[0].close()
            client.recv(1)
    assert finder.find_listeners(port) == sock_diag.listeners(port) == []


def test_where_sockets_cannot_be_listed_a_listener_is_found_by_connecting(monkeypatch):
    def denied(kind):
        raise psutil.AccessDenied

    monkeypatch.setattr(psutil, "net_connections", denied)
    with socket.create_server(("127.0.0.1", 0)) as listening:
        port = listening.getsockname()[1]
        assert (found := portable_listening.find_listeners(port)) == [Listener("127.0.0.1")]
        assert portable_listening.held_by(os.getpid(), port, found) == found
    assert portable_listening.find_listeners(port) == []


async def test_a_process_whose_sockets_are_hidden_is_known_by_its_user(worker, monkeypatch, tmp_path):
    def denied(pid, port, listeners):
        raise PermissionError

    monkeypatch.setattr(system, "held_by", denied)
    port = free_port()
    assert await probe(worker, worker.start(shell=server("127.0.0.1", port)), port=port) == READY
    message = describe_holder(port, system.find_listeners(port), tmp_path)
    assert message == f"port {port} is held by another program, of the user {psutil.Process().username()}"


async def test_http_outlasts_silence_and_errors_and_follows_neither_proxy_nor_redirect(worker, monkeypatch):
    proxy = {"http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": ""}
    for name, value in proxy.items():
        monkeypatch.setenv(name, value)
    moved = b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 302 Found\r\nLocation: /moved\r\n\r\n"
    answers = [None, b"", b"HTTP/1.1 503 Busy\r\n\r\n", b"HTTP/1.0 404\r\n\r\n", moved]
    async with mock_server(answers, "::1") as (port, requests):
        run = worker.start("sleep", "600", env=proxy)
        assert await probe(worker, run, http=f"http://me:pw@localhost:{port}/a b?é") == READY
    assert len(requests) == len(answers)
    assert requests[-1].startswith(f"GET /a%20b?%C3%A9 HTTP/1.1\r\nHost: localhost:{port}\r\n".encode())
    assert b"Authorization: Basic bWU6cHc=\r\n" in requests[-1]


async def test_https_on_loopback_takes_a_self_signed_certificate(worker, tmp_path):
    pem = tmp_path / "server.pem"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=other"
    subprocess.run(["openssl", *options.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    async with mock_server([b"HTTP/1.1 204 No Content\r\n\r\n"], tls=tls) as (port, _):
        assert await probe(worker, worker.start("sleep", "600"), http=f"https://127.0.0.1:{port}") == READY


async def test_a_probe_that_runs_out_of_time_tells_its_last_result(worker):
    async def check(expected, **fields):
        run = worker.start(shell="echo warming; echo still warming; sleep 600")
        await eventually(lambda: run.files.log.end == len("warming\nstill warming\n"))
        answer = await probe(worker, run, timeout=4, **fields)
        assert not answer.ready
        assert answer.message.endswith(f"did not pass within 4 s: {expected}")

    port = free_port()
    async with (
        mock_server([b"HTTP/1.1 503 Service Unavailable\r\n\r\n"]) as (busy, _),
        mock_server([None]) as (silent, _),
        mock_server([b"-ERR what\r\n"]) as (other, _),
    ):
        await asyncio.gather(
            check(f"nothing listens on port {port}", port=port),
            check("it could not connect: connection refused", http=f"http://localhost:{port}"),
            check("the status was 503 Service Unavailable", http=f"http://127.0.0.1:{busy}"),
            check("the server has not answered", http=f"http://127.0.0.1:{silent}"),
            check("the answer is not HTTP: '-ERR what'", http=f"http://127.0.0.1:{other}"),
            check("no line matched, and the last was 'still warming'", output=r"warming\sstill"),
            check("it exited 2, and its last line was 'no response'", command="echo a; echo no response; exit 2"),
            check("no-such-program was not found", command=["no-such-program"]),
        )


@pytest.mark.parametrize("pty", [False, True])
async def test_output_is_matched_by_lines_without_escapes_also_when_unfinished(worker, pty):
    first, rest = r"\033]0;title\007one\n50%%\rup \033[3", r"2mon\033[0m 80"
    run = worker.start(shell=f"printf '{first}'; read _; printf '{rest}'; sleep 600", pty=pty, stdin="pipe")
    assert await probe(worker, run, output="^one$") == READY
    waiting = probe(worker, run, output=r"^up on \d+$")
    run.child.sink.write(b"\n" if not pty else b"\x04")
    assert await waiting == READY
    assert not (await probe(worker, run, output="title", timeout=0.05)).ready


async def test_a_pattern_that_would_run_for_ever_is_cut_off(worker):
    worker.set_limits(pattern_seconds=0.05)
    run = worker.start(shell=f"echo {'a' * 60}!; sleep 600")
    assert "0.05 s (limits.pattern_seconds)" in (await probe(worker, run, output="^(a|aa)+$")).message


async def test_a_command_is_repeated_in_the_runs_folder_and_environment_and_leaves_nothing(worker):
    run = worker.start("sleep", "600", env={"TRIES": "3"})
    line = (
        'sleep 600 & echo $! $(setsid sh -c "sleep 600 >/dev/null & echo \\$!") >> pids; [ $(wc -l < pids) = $TRIES ]'
    )
    assert await probe(worker, run, command=line) == READY
    pids = await pids_in(worker.root / "pids")
    assert len(pids) == 6
    await eventually(lambda: not any(map(alive, pids)))
    assert alive(run.child.process.pid)


@pytest.mark.parametrize("ending", ["timeout", "stop", "hand-over"])
async def test_a_command_that_hangs_is_ended_with_its_tree(worker, ending):
    run = worker.start("sleep", "600")
    line = "setsid sleep 600 & echo $$ $! > pids; wait"
    waiting = probe(worker, run, command=line, timeout=3 if ending == "timeout" else 60)
    pids = await pids_in(worker.root / "pids")
    if ending == "timeout":
        assert (await waiting).message.endswith("its first try did not finish")
    elif ending == "stop":
        run.stop(Cause("stop", ""))
        assert await waiting == Readiness(False)
        assert await probe(worker, run, command=line) == Readiness(False)
    else:
        waiting.cancel()
        await worker.context.tasks.cancel()
    await eventually(lambda: not any(map(alive, pids)))


async def test_a_second_request_shares_the_probe_and_another_probe_replaces_it(worker):
    run, line = worker.start("sleep", "600"), "echo $$ >> pids; until [ -e go ]; do sleep 0.02; done"
    first = probe(worker, run, command=line)
    await pids_in(worker.root / "pids")
    second = probe(worker, run, command=line)
    (worker.root / "go").touch()
    assert [await first, await second, len(await pids_in(worker.root / "pids"))] == [READY, READY, 1]

    replaced = probe(worker, run, command="echo $$ > hung; sleep 600")
    [pid] = await pids_in(worker.root / "hung")
    assert await probe(worker, run, command=f"! kill -0 {pid}") == READY
    with pytest.raises(TermbusError, match="another probe"):
        await replaced


async def test_the_timeout_counts_from_the_start_but_a_late_request_gets_one_try(worker):
    run = worker.start("sleep", "600")
    await probe(worker, run, port=free_port(), timeout=3)
    assert await probe(worker, run, command=[sys.executable, "-IS", "-c", ""], timeout=3) == READY
    assert not (await probe(worker, run, command="echo >> tries; false", timeout=3)).ready
    assert (worker.root / "tries").read_text() == "\n"


async def test_a_probe_that_makes_no_sense_is_refused(worker):
    run = worker.start("sleep", "600")
    for fields in [{}, {"port": 70000}, {"http": "/path"}, {"http": "http://localhost:x"}, {"output": "("}]:
        with pytest.raises(TermbusError) as refusal:
            await probe(worker, run, **fields)
        assert refusal.value.code == "INVALID", fields
