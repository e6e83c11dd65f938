import shutil

import pytest

from monitor.store.database import open_store
from tests.support.projects import make_settings
from tests.support.receiver import Receiver


@pytest.fixture(scope="session")
def migrated_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("migrated")
    open_store(make_settings(folder)).close()
    return folder


@pytest.fixture
def sqlite(migrated_folder, tmp_path):
    """An empty store, for tests whose subject is not SQL. It is much quicker than `store`."""
    shutil.copytree(migrated_folder, tmp_path, dirs_exist_ok=True)
    with open_store(make_settings(tmp_path)) as store:
        yield store


@pytest.fixture
def receiver():
    with Receiver() as started:
        yield started
