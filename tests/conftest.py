import signal
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support.fork_server import ForkServer  # noqa: E402
from tests.support.forked_stack import ForkedStack  # noqa: E402
from tests.support.stack import Stack  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")
# A script's `&` leaves SIGINT and SIGQUIT ignored, and nohup SIGHUP. The commands that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGQUIT"):
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

pytest_plugins = ["tests.support.markers"]


@pytest.fixture
def tmp_path(tmp_path_factory):
    """pytest's own has the test's name in it. A home with so long a path may have its sockets elsewhere."""
    return tmp_path_factory.mktemp("test")


@pytest.fixture
def cold_stack(tmp_path):
    """A termbus for `termbus up` to start: for a test that first changes its config, or that kills a service."""
    stack = Stack(tmp_path)
    yield stack
    stack.close()


@pytest.fixture(scope="session")
def fork_server():
    with closing(ForkServer()) as fork_server:
        yield fork_server


@pytest.fixture
def stack(request, tmp_path):
    """A running termbus, with its own home, port and workspace. In a test that uses `cold_stack`, it is that one."""
    if "cold_stack" in request.fixturenames:
        yield request.getfixturevalue("cold_stack").up()
        return
    with closing(ForkedStack(tmp_path, request.getfixturevalue("fork_server"))) as forked:
        yield forked.up()
