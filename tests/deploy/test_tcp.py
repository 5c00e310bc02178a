"""The bus over loopback tcp, as on a platform that has no ipc."""

import socket
import stat

import msgpack
import pytest
import zmq
from zmq.utils.monitor import recv_monitor_message

from tests.support.waiting import DEADLINE, until

LIST = msgpack.packb({"v": 1, "op": "list", "args": {}})


@pytest.fixture
def tcp_stack(cold_stack):
    cold_stack.configure('[bus]\ntransport = "tcp"\n')
    return cold_stack.up()


@pytest.fixture
def context():
    context = zmq.Context()
    yield context
    context.destroy(linger=0)


def keyed(context, kind, server_key, public_key, secret_key):
    client = context.socket(kind)
    client.rcvtimeo = DEADLINE * 1000
    client.curve_serverkey, client.curve_publickey = server_key.encode(), public_key.encode()
    client.curve_secretkey = secret_key.encode()
    return client


def handshake(client, endpoint):
    """The event that ends the first handshake."""
    monitor = client.get_monitor_socket(
        zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_DISCONNECTED
    )
    client.connect(endpoint)
    assert monitor.poll(DEADLINE * 1000)
    event = recv_monitor_message(monitor)["event"]
    client.disable_monitor()
    monitor.close(0)
    return event


def test_runs_and_bare_scripts_work_across_a_restart_of_the_broker(tcp_stack, context):
    before = tcp_stack.connection
    assert before["control"].startswith("tcp://127.0.0.1:")
    shell = tcp_stack.shell()
    tcp_stack.crash("broker")
    assert tcp_stack.connection == before
    tcp_stack.expect(shell, "$ ", since=0)
    tcp_stack.type(shell, "echo $((6 * 7))\n")
    tcp_stack.expect(shell, "42")
    output, run = tcp_stack.follow(tcp_stack.start("seq", "200000"))
    assert (output.split(), run.status) == ([b"%d" % n for n in range(1, 200_001)], "succeeded")

    script = keyed(context, zmq.REQ, **before["curve"])
    script.connect(before["control"])
    script.send(LIST)
    assert len(msgpack.unpackb(script.recv())["result"]["runs"]) == 2
    for name in ("broker.secret", "keys/client.secret", "connection.json"):
        assert stat.S_IMODE((tcp_stack.home / name).stat().st_mode) == 0o600


def test_every_port_refuses_a_key_until_it_is_allowed(tcp_stack, context):
    public, secret = (key.decode() for key in zmq.curve_keypair())
    keys = tcp_stack.connection["curve"]["server_key"], public, secret
    first = int(tcp_stack.connection["control"].rpartition(":")[2])
    for port, kind in enumerate((zmq.DEALER, zmq.PUB, zmq.SUB, zmq.DEALER, zmq.PUB), first):
        endpoint = f"tcp://127.0.0.1:{port}"
        assert handshake(keyed(context, kind, *keys), endpoint) == zmq.EVENT_HANDSHAKE_FAILED_AUTH
        assert handshake(context.socket(kind), endpoint) == zmq.EVENT_DISCONNECTED
    until(lambda: public in (tcp_stack.home / "logs/broker.log").read_text(), "the refusal to be logged")

    (tcp_stack.home / "keys/allowed").mkdir()
    (tcp_stack.home / "keys/allowed/laptop.public").write_text(public)
    client = keyed(context, zmq.REQ, *keys)
    client.connect(tcp_stack.connection["control"])
    client.send(LIST)
    assert msgpack.unpackb(client.recv())["ok"]


def test_ports_taken_while_termbus_was_down_are_given_up_and_the_keys_are_kept(tcp_stack):
    before = tcp_stack.connection
    tcp_stack.down()
    with socket.create_server(("127.0.0.1", int(before["subscribe"].rpartition(":")[2]))):
        after = tcp_stack.up().connection
    assert after["control"] != before["control"]
    assert after["curve"] == before["curve"]


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"TERMBUS_BUS_PORT": "many"}, "TERMBUS_BUS_PORT"),
        ({"TERMBUS_BUS_HOST": "127.0.0.1:7720"}, "TERMBUS_BUS_HOST"),
        ({"TERMBUS_BUS_LISTEN": "localhost"}, "must be an IP address"),
        ({"TERMBUS_BUS_HOST": "127.0.0.1"}, "broker.public is missing"),
    ],
)
def test_a_wrong_setting_is_named(cold_stack, variables, complaint):
    done = cold_stack.cli("taskworker", env=cold_stack.env | variables, check=False)
    assert done.returncode == 78
    assert complaint in done.stderr
