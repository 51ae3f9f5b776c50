"""Time the text reader beside polars and astropy, checking that each gives the same table.

    python benchmarks/reading.py [--rows 10000000] [--whitespace-rows 1000000] [--repeats 3]

Each timing is the best of several fresh processes, and leaves out imports.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from mvpipe.catalog import ingest
from mvpipe.catalog.text import open_text
from mvpipe.config import Analysis, Read

FEATURES = [f"x{j}" for j in range(10)]


def write_csv(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, rows, 500_000):
            size = min(500_000, rows - start)
            frame = pl.DataFrame(random.normal(size=(size, len(FEATURES))), FEATURES)
            frame = frame.with_columns(
                kind=pl.Series(["star", "galaxy"]).gather(random.integers(2, size=size))
            )
            frame.write_csv(file, include_header=not start, float_precision=5)


def write_aligned(path: Path, rows: int) -> None:
    write_csv(path, rows)
    cells = pl.read_csv(path, has_header=False, infer_schema=False)
    cells.select(pl.concat_str(pl.all().str.pad_start(11))).write_csv(path, include_header=False)


def with_polars(path: Path):
    pl.scan_csv(path).sink_parquet(path.with_suffix(".parquet"))
    return lambda: _total([path.with_suffix(".parquet")])


def with_ingest(path: Path):
    plan = ingest.plan(Analysis.parse({"catalog": path, "label": "kind"}))
    parts = [path.with_name(f"{index}.parquet") for index in range(len(plan.shards))]
    tallies = [ingest.ingest_shard(plan, *part) for part in enumerate(parts)]
    ingest.gather(plan, tallies, parts, target=None, angles=None)
    return lambda: _total(parts)


def with_mvpipe(path: Path):
    source = open_text(path, Read())
    chunks = (chunk for span in source.split(5_000_000) for chunk in source.chunks(span))
    total = sum(chunk.frame["x9"].sum() for chunk in chunks)
    return lambda: total


def with_astropy(path: Path):
    from astropy.io import ascii

    return ascii.read(path)["x9"].sum


def _total(parts: list[Path]) -> float:
    return pl.scan_parquet(parts).select(pl.col("x9").sum()).collect().item()


def _measure(reader, path: Path) -> tuple[float, int, float]:
    import astropy.io.ascii
    import astropy.table  # noqa: F401
    import pandera.polars  # noqa: F401

    start = time.perf_counter()
    total = reader(path)
    seconds = time.perf_counter() - start
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return seconds, int(peak[1]) // 1024, total()


def compare(title: str, path: Path, readers: list, repeats: int) -> None:
    print(f"{title}, {path.stat().st_size / 1e6:,.0f} MB")
    fresh = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool:
        runs = [[pool.submit(_measure, r, path).result() for r in readers] for _ in range(repeats)]
    best = [min(results) for results in zip(*runs, strict=True)]
    for reader, (seconds, peak, total) in zip(readers, best, strict=True):
        np.testing.assert_allclose(total, best[0][2], rtol=1e-9)
        name = reader.__name__.removeprefix("with_")
        print(f"  {name:8} {seconds:6.2f} s  {seconds / best[0][0]:5.2f} x  {peak:5} MB at most")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--whitespace-rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.txt"
        write_csv(path, options.rows)
        readers = [with_polars, with_ingest, with_mvpipe]
        compare(f"CSV of {options.rows:,} rows", path, readers, options.repeats)
        write_aligned(path, options.whitespace_rows)
        title = f"Whitespace table of {options.whitespace_rows:,} rows"
        compare(title, path, [with_mvpipe, with_astropy], options.repeats)


if __name__ == "__main__":
    main()
