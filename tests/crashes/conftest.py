import pytest


@pytest.fixture
def stack(cold_stack):
    return cold_stack.up()
