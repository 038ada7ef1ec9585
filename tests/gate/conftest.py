import shutil

import pytest

from textnb import Gate


@pytest.fixture(scope="session")
def _new_folder(tmp_path_factory):
    Gate.open(folder := tmp_path_factory.mktemp("gate")).close()
    return folder


@pytest.fixture
def folder(_new_folder, tmp_path):
    """That of a new gate."""
    return shutil.copytree(_new_folder, tmp_path / "gate")


@pytest.fixture
def gate(folder):
    with Gate.open(folder) as gate:
        yield gate
