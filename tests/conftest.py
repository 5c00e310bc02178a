import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support.stack import Stack  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture
def cold_stack(tmp_path):
    """A termbus that has not been started, for a test that first changes its config or environment."""
    stack = Stack(tmp_path)
    yield stack
    stack.close()


@pytest.fixture
def stack(cold_stack):
    """A running termbus, with its own home, port and workspace."""
    return cold_stack.up()
