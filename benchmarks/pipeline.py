"""Time `mvpipe run` from a simulated catalog to its report, with each job's peak memory.

    python benchmarks/pipeline.py [--rows 10000000] [--features 10] [--classes 3]
                                  [--format csv|parquet] [--peer] [--set 'robust: true']

--peer also times a pandas and scikit-learn script on the same file, and checks that the two agree.
It does the fits, 10-fold, the bootstrap and PCA only, on all cores. Its bootstrap is timed on four
replicates and scaled to 200.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
import yaml

from mvpipe.stages.tables import write_frames

TIMED_REPLICATES = 4


def catalog(rows: int, features: int, classes: int):
    """Overlapping normal classes, each with its own covariance, from common to rare."""
    random = np.random.default_rng(rows + features)
    means = random.normal(size=(classes, features)) * 2.5 / np.sqrt(features)
    noise = random.normal(size=(classes, features, features)) * 0.3 / np.sqrt(features)
    shares, size = np.geomspace(1, 0.1, classes), 2_000_000 // features
    names = pl.Series([f"class{k}" for k in range(classes)])
    for start in range(0, rows, size):
        label = random.choice(classes, min(size, rows - start), p=shares / shares.sum())
        x = random.normal(size=(len(label), features))
        for k in range(classes):
            x[label == k] += x[label == k] @ noise[k] + means[k]
        frame = pl.DataFrame(x.round(5), [f"x{j}" for j in range(features)], orient="row")
        yield frame.with_columns(id=start + pl.int_range(len(x)), kind=names.gather(label))


def with_mvpipe(path: Path, settings: dict) -> tuple[float, dict]:
    config, folder = path.with_name("config.yaml"), path.with_name("results") / "bench"
    analysis = {"catalog": path.name, "id": "id", "label": "kind"} | settings
    config.write_text(yaml.safe_dump({"analyses": {"bench": analysis}}))
    command = [Path(sys.executable).with_name("mvpipe"), "run", "--config", config]
    start = time.perf_counter()
    subprocess.run(command, cwd=path.parent, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start

    jobs = defaultdict(list)
    for log in (folder / "logs").glob("*.log"):
        if found := re.search(r"took ([\d.]+) s and (\d+) MB", log.read_text()):
            jobs[log.stem.partition("-")[0]].append((float(found[1]), int(found[2])))
    print("| Rule | Jobs | Seconds | Peak MB |\n|---|--:|--:|--:|")
    for rule, costs in sorted(jobs.items(), key=lambda job: -np.sum(job[1], axis=0)[0]):
        times, peaks = zip(*costs, strict=True)
        print(f"| {rule} | {len(costs)} | {sum(times):.1f} | {max(peaks)} |")
    print(
        f"mvpipe: {seconds:.1f} s; report of {(folder / 'report.html').stat().st_size / 1e6:.1f} MB"
    )
    return seconds, json.loads((folder / "summary.json").read_text())


def with_scikit_learn(path: Path) -> tuple[float, dict]:
    import pandas as pd
    from joblib import Parallel, delayed, parallel_config
    from sklearn.base import clone
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
    from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis as QDA
    from sklearn.model_selection import cross_val_predict
    from sklearn.preprocessing import scale

    def out_of_bag(model, seed):
        drawn = np.random.default_rng(seed).integers(len(y), size=len(y))
        out = np.bincount(drawn, minlength=len(y)) == 0
        return np.mean(clone(model).fit(x[drawn], y[drawn]).predict(x[out]) != y[out])

    start, answers, bootstrap = time.perf_counter(), {}, 0.0
    table = pd.read_csv(path, engine="pyarrow") if path.suffix == ".csv" else pd.read_parquet(path)
    x, y = np.ascontiguousarray(table.filter(regex="^x")), table["kind"].factorize(sort=True)[0]
    with parallel_config("threading", n_jobs=-1):
        for name, model in {"lda": LDA(solver="lsqr"), "qda": QDA(solver="eigen")}.items():
            apparent = np.mean(model.fit(x, y).predict(x) != y)
            tenfold = np.mean(cross_val_predict(model, x, y, cv=10) != y)
            begun = time.perf_counter()
            errors = Parallel()(
                delayed(out_of_bag)(model, seed) for seed in range(TIMED_REPLICATES)
            )
            bootstrap += time.perf_counter() - begun
            answers[name] = [apparent, tenfold, np.mean(errors)]
    answers["pca"] = PCA().fit(scale(x)).explained_variance_
    rest, bootstrap = time.perf_counter() - start - bootstrap, bootstrap * 200 / TIMED_REPLICATES
    print(
        f"pandas and scikit-learn: {rest + bootstrap:.0f} s, of which the bootstrap "
        f"{bootstrap:.0f} s"
    )
    return rest + bootstrap, answers


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for name, default in {"rows": 10_000_000, "features": 10, "classes": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv")
    parser.add_argument("--peer", action="store_true")
    parser.add_argument("--set", type=yaml.safe_load, default={}, help="more settings, as YAML")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"catalog.{options.format}")
        write_frames(catalog(options.rows, options.features, options.classes), path)
        ours, summary = with_mvpipe(path, options.set)
        if not options.peer:
            return
        theirs, answers = with_scikit_learn(path)
    for kind in ("lda", "qda"):
        errors, bootstrap = summary[kind]["errors"], summary[kind]["bootstrap"]
        rates = [errors["apparent"], errors["tenfold"], bootstrap["error_out_of_bag"]]
        np.testing.assert_allclose(rates, answers[kind], atol=2 / np.sqrt(options.rows))
    np.testing.assert_allclose(summary["pca"]["variances"], answers["pca"], rtol=10 / options.rows)
    print(f"mvpipe is {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
