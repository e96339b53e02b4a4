"""A store from outside the product, on the engine of this run."""
import gzip
import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from contract import SOURCE
from harness import POSTGRES

FIXTURES = SOURCE / "tests/fixtures"


def fixture_of(version):
    return FIXTURES / f"store-schema-{version}.db.gz"


def psql(url, script):
    return subprocess.check_output(["psql", "-qXAt", "-v", "ON_ERROR_STOP=1", url], input=script, text=True)


def as_in_json(value):
    """Bytes as PostgreSQL writes them."""
    return "\\x" + value.hex() if isinstance(value, bytes) else value


def tables_in_file(path):
    with closing(sqlite3.connect(path, timeout=90)) as database:
        database.row_factory = lambda cursor, row: {
            column[0]: as_in_json(value) for column, value in zip(cursor.description, row)}
        database.execute("BEGIN")
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {each["name"]: database.execute(f"SELECT * FROM {each['name']}").fetchall() for each in names}


def tables_of(store):
    """Each table's rows, as dictionaries in a fixed order."""
    if POSTGRES:
        lines = psql(store, r"""SELECT format('SELECT jsonb_build_array(%L, jsonb_agg(t)) FROM %I t',
                                tablename, tablename) FROM pg_tables WHERE schemaname = 'public' \gexec""")
        tables = dict(map(json.loads, lines.splitlines()))
    else:
        tables = tables_in_file(store)
    return {name: in_order(rows or []) for name, rows in tables.items()}


def in_order(rows):
    return sorted(rows, key=lambda row: json.dumps(row, sort_keys=True))


def definitions_in_file(path):
    with closing(sqlite3.connect(path, timeout=90)) as database:
        return [" ".join(sql.split()) for sql, in database.execute(
            "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY type DESC, name")]


def schema_of(store):
    if not POSTGRES:
        return definitions_in_file(store)
    dump = subprocess.check_output(["pg_dump", "--schema-only", store], text=True)
    # Lines for psql itself hold a random key.
    return [line for line in dump.splitlines() if not line.startswith("\\")]


def damage_in(store):
    if POSTGRES:
        return []
    with closing(sqlite3.connect(store, timeout=90)) as database:
        return [fault for fault, in database.execute("PRAGMA integrity_check") if fault != "ok"]


def unpack_fixture(version, path):
    Path(path).write_bytes(gzip.decompress(fixture_of(version).read_bytes()))


def copy_to_postgres(path, url):
    """The file's tables and rows, in the types that every release has given them there."""
    script = ["BEGIN"] + [
        sql.replace("INTEGER PRIMARY", "BIGINT PRIMARY").replace(" BLOB", " BYTEA")
        .replace(" TEXT", ' TEXT COLLATE "C"') for sql in definitions_in_file(path)]
    script += [f"INSERT INTO {name} SELECT * FROM json_populate_recordset(NULL::{name}, "
               f"$rows${json.dumps(rows)}$rows$)" for name, rows in tables_in_file(path).items()]
    psql(url, ";\n".join(script + ["COMMIT;"]))
