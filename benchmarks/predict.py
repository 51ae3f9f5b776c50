"""Time `predict` on Parquet beside polars copying a table the size of its output.

    python benchmarks/predict.py [--rows 10000000] [--features 4] [--classes 2] [--repeats 3]

Each timing is the best of several fresh processes, with their imports.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import log_softmax
from scipy.stats import multivariate_normal

from mvpipe.model import Model
from mvpipe.model.document import Document
from mvpipe.stages.tables import write_frames

COPY = "import polars as pl; pl.scan_parquet('scores.parquet').sink_parquet('copy.parquet'{})"
CONTENDERS = {
    "mvpipe predict": "from pathlib import Path; from mvpipe.stages.predict import predict; "
    "predict(Path('qda.json'), ['catalog.parquet'], Path('scores.parquet'), {})",
    "polars copy, default (zstd)": COPY.format(""),
    "polars copy, lz4 as predict": COPY.format(", compression='lz4', statistics=False"),
}
PEAK = "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def make_model(features: int, classes: int) -> Model:
    random = np.random.default_rng(0)
    factors = random.normal(size=(classes, features, 3 * features)) / np.sqrt(3 * features)
    names, columns = [f"c{k}" for k in range(classes)], [f"x{j}" for j in range(features)]
    normals = {
        "classes": names,
        "means": random.normal(size=(classes, features)).tolist(),
        "covariances": (factors @ factors.mT).tolist(),
    }
    values = {
        "kind": "qda",
        "classes": names,
        "target": names[0],
        "id": "id",
        "inputs": {name: {"range": [-5, 5]} for name in columns},
        "features": columns,
        "discriminant": normals | {"priors": [1 / classes] * classes},
        "shells": normals | {"sizes": [1000] * classes},
    }
    return Model(Document.parse(values))


def write_catalog(path: Path, rows: int, features: tuple[str, ...]) -> None:
    """With polars' default compression, as a user's file would have."""
    random, step = np.random.default_rng(1), 500_000
    sizes = (min(step, rows - start) for start in range(0, rows, step))
    frames = (pl.DataFrame(random.normal(size=(size, len(features))), features) for size in sizes)
    write_frames(frames, draft := path.with_name("draft.parquet"))
    pl.scan_parquet(draft).with_columns(id=pl.row_index().cast(pl.Int64)).sink_parquet(path)
    draft.unlink()


def check(folder: Path, model: Model, rows: int) -> None:
    catalog, scores = (pl.scan_parquet(folder / f"{n}.parquet") for n in ("catalog", "scores"))
    x, last = catalog.tail(1000).drop("id").collect().to_numpy(), scores.tail(1000).collect()
    normals = model.discriminant.normals
    pairs = zip(normals.means, normals.covariances, strict=True)
    expected = log_softmax([multivariate_normal(*pair).logpdf(x) for pair in pairs], axis=0)
    np.testing.assert_allclose(last["qda_log_posterior_c0"], expected[0], atol=1e-9)
    assert last["id"][-1] == rows - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"rows": 10_000_000, "features": 4, "classes": 2, "repeats": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    model = make_model(options.features, options.classes)
    runs: dict[str, list[tuple[float, int]]] = {name: [] for name in CONTENDERS}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model.save(folder / "qda.json")
        write_catalog(folder / "catalog.parquet", options.rows, model.features.names)
        for _ in range(options.repeats):
            (folder / "scores.parquet").unlink(missing_ok=True)
            for contender, code in CONTENDERS.items():
                start = time.perf_counter()
                peak = subprocess.check_output([sys.executable, "-c", code + PEAK], cwd=folder)
                runs[contender].append((time.perf_counter() - start, int(peak) // 1024))
                (folder / "copy.parquet").unlink(missing_ok=True)
        check(folder, model, options.rows)
    ours = min(runs["mvpipe predict"])[0]
    for contender, results in runs.items():
        seconds, megabytes = min(results)
        print(f"{contender:28} {seconds:6.2f} s {megabytes:6} MB   predict: {ours / seconds:.2f}x")


if __name__ == "__main__":
    main()
