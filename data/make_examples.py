"""Write the example tables: python data/make_examples.py path/to/hip2.dat"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_iris

HERE = Path(__file__).parent
FIELDS = {
    "HIP": 0, "RA": 4, "DE": 5, "Plx": 6, "pmRA": 7, "pmDE": 8,
    "e_Plx": 11, "e_pmRA": 12, "e_pmDE": 13, "Hp": 19, "B-V": 23,
}  # fmt: skip

cells = np.loadtxt(sys.argv[1], dtype=str, usecols=list(FIELDS.values()))
stars = pl.DataFrame(dict(zip(FIELDS, cells.T, strict=True)))
stars = stars.filter(pl.col("Plx").cast(float) >= 10)
stars = stars.with_columns(pl.col("RA", "DE").cast(float).degrees())
stars.write_csv(HERE / "hipparcos_100pc.csv", float_precision=6)

iris = load_iris()
flowers = pl.DataFrame(iris.data, ["sepal_length", "sepal_width", "petal_length", "petal_width"])
flowers.with_columns(species=iris.target_names[iris.target]).write_csv(HERE / "iris.csv")
