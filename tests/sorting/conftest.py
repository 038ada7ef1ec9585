import shutil

import pytest
from sorting.household import fill


@pytest.fixture(scope="session")
def _filed(tmp_path_factory):
    fill(library := tmp_path_factory.mktemp("library"))
    return library


@pytest.fixture
def lib(here, _filed):
    """The library "lib", and an empty inbox "in", in the current folder."""
    (here / "in").mkdir()
    return shutil.copytree(_filed, here / "lib")
