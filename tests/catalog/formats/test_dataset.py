import polars as pl
import pyarrow.parquet as pq
import pytest

from mvpipe.catalog.reading import read_catalog
from mvpipe.errors import MvpipeError

TABLE = pl.DataFrame(
    {
        "x": [0.5, 1.5, 2.5, 3.5],
        "kind": ["white dwarf", "a/b", None, "7"],
        "year": [2020, None, 2020, 2021],
    }
)
WRITERS = {
    "pyarrow": lambda path: pq.write_to_dataset(TABLE.to_arrow(), path, ["kind", "year"]),
    "polars": lambda path: TABLE.write_parquet(path, partition_by=["kind", "year"]),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_subfolders_give_their_columns_back(tmp_path, writer):
    WRITERS[writer](folder := tmp_path / "run=1")
    (folder / "_SUCCESS").touch()
    table = read_catalog(folder).sort("x")
    assert (table.schema, table.rows()) == (TABLE.schema, TABLE.rows())


def test_a_folder_with_other_files_is_refused(tmp_path):
    TABLE.write_parquet(tmp_path / "a.parquet")
    TABLE.write_csv(tmp_path / "b.csv")
    with pytest.raises(MvpipeError, match="not one of Parquet files alone"):
        read_catalog(tmp_path)
