import httpx
import pytest

from tests.serve.env.playing import client_of, env_server


@pytest.fixture(scope="module")
def url():
    with env_server() as url:
        yield url


@pytest.fixture
def env(url):
    with client_of(url) as client:
        yield client


@pytest.fixture(scope="module")
def connection(url):
    with httpx.Client(base_url=url, timeout=60) as client:
        yield client


@pytest.fixture
def http(connection, request):
    """An HTTP session of the test's own."""
    connection.headers["X-Session-Id"] = str(hash(request.node.nodeid))
    return connection
