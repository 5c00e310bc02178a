import pytest

from tests.support.web import session


@pytest.fixture
async def http(stack):
    async with session(stack) as client:
        yield client
