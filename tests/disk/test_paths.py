"""Windows' paths as URIs, as far as another system can show them."""

import sqlite3
from contextlib import closing
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest

from textnb.disk.paths import path_of, uri_of


def test_sqlite_takes_the_uri_of_a_share(tmp_path):
    # Here "//tmp/x" is "/tmp/x", so the first folder can stand for a server.
    share = SimpleNamespace(as_uri=lambda: (tmp_path / "a b#.model").as_uri().replace("///", "//"))
    with closing(sqlite3.connect(uri_of(share), uri=True)) as db:
        db.execute("CREATE TABLE t (a)")
    assert (tmp_path / "a b#.model").exists()


@pytest.mark.parametrize(
    ("uri", "path"),
    [("file:///C:/Mail/a%20b", r"C:\Mail\a b"), ("file://server/share/%E9%82%AE", r"\\server\share\邮")],
)
def test_a_folder_is_found_by_its_uri(uri, path):
    assert PureWindowsPath(path_of(uri)) == PureWindowsPath(path)
