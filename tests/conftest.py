import uuid

import pytest

from monitor.store.database import open_store
from tests.support.postgres import throwaway_server
from tests.support.projects import make_settings


@pytest.fixture(scope="session")
def postgres_server():
    with throwaway_server() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The URL of a new, empty database."""
    return postgres_server.new_database(f"test_{uuid.uuid4().hex}")


@pytest.fixture(params=["sqlite", "postgres"])
def store_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'store.db'}"
    return request.getfixturevalue("postgres")


@pytest.fixture
def store(store_url, tmp_path):
    """An empty store. A test that takes it runs once on SQLite and once on Postgres."""
    with open_store(make_settings(tmp_path, store={"url": store_url})) as opened:
        yield opened
