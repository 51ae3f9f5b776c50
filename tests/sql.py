"""Running exported queries in SQLite."""

import re
import sqlite3
from contextlib import closing

import polars as pl


def queries(script):
    """The queries of an exported script, each with its comment, by the comment's first word."""
    parts = script.strip().split("\n\n")[1:]
    return {re.match(r"-- (\w+):", part)[1]: part for part in parts if "\nSELECT" in part}


def run(query, table, name="my_table"):
    columns = ", ".join('"' + column.replace('"', '""') + '"' for column in table.columns)
    with closing(sqlite3.connect(":memory:")) as database:
        if "." in name:
            database.execute(f"ATTACH ':memory:' AS {name.split('.')[0]}")
        database.execute(f"CREATE TABLE {name} ({columns})")
        places = ", ".join("?" * table.width)
        database.executemany(f"INSERT INTO {name} VALUES ({places})", table.iter_rows())
        cursor = database.execute(query)
        names = [column[0] for column in cursor.description]
        return pl.DataFrame(cursor.fetchall(), names, orient="row", infer_schema_length=None)
