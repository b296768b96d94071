"""What a SQLite ledger needs of the library and of the path."""

import sqlite3
from pathlib import Path, PureWindowsPath

import pytest

from ledger import Invalid, Ledger
from ledger.log.sqlite_files import uri


def test_an_old_sqlite_is_refused_before_anything_is_made(sqlite_db, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(Invalid, match=r"3\.35 or later, and this Python has 3\.34\.1"):
        Ledger.open(sqlite_db)
    assert not Path(sqlite_db).exists()


def test_a_windows_paths_uri_names_no_host():
    assert uri(PureWindowsPath(r"\\server\share\a b.db")) == "file:////server/share/a%20b.db"
    assert uri(PureWindowsPath(r"C:\data\a.db")) == "file:///C:/data/a.db"


@pytest.mark.parametrize("spelling", ["/{}/ledger.db", "{}/what? #1 100%.db", "{}/é.db"])
def test_a_path_is_never_read_as_a_uri(tmp_path, spelling):
    path = spelling.format(tmp_path)
    with Ledger.open(path) as ledger:
        ledger.remember("acme", text="x")
    assert Path(path).stat().st_size > 0
