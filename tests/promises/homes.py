"""The home folders that releases left, unpacked in another place."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

# Where the archives were made.
HOME = "/tmp/home"


def unpack_home(path, here, monkeypatch):
    with tarfile.open(Path(__file__).parent / path) as archive:
        archive.extraction_filter = lambda member, _: member
        archive.extractall(here, numeric_owner=True)
    for variable, place in (("HOME", ""), ("XDG_CONFIG_HOME", ".config"), ("XDG_DATA_HOME", ".local/share")):
        monkeypatch.setenv(variable, str(here / place))
    (account,) = here.rglob("*.toml")
    account.write_text(account.read_text("utf-8").replace(HOME, str(here)), "utf-8")
    for memory in (*here.rglob("*.sort"), *here.rglob("*.library"), *here.rglob("libraries/index")):
        with closing(sqlite3.connect(memory)) as db, db:
            listing = "SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c"
            for table, column, kind in db.execute(listing).fetchall():
                moved = f'CAST(replace("{column}", :old, :new) AS {kind or "TEXT"})'
                change = f'UPDATE {table} SET "{column}" = {moved} WHERE instr("{column}", :old)'
                db.execute(change, {"old": HOME, "new": str(here)})
