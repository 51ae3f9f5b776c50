"""Each operation as a race between mvpipe and its peers, with a check that they agree."""

import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from cases import Case
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

import mvpipe
from mvpipe.stats.draws import Multipliers
from mvpipe.stats.rows import Rows

REPLICATES = 200
OURS = {"lda": mvpipe.LDA, "qda": mvpipe.QDA}
PEERS = {
    "lda": {s: partial(LinearDiscriminantAnalysis, solver=s) for s in ("lsqr", "eigen", "svd")},
    "qda": {s: partial(QuadraticDiscriminantAnalysis, solver=s) for s in ("eigen", "svd")},
    "pca": {s: partial(PCA, svd_solver=s) for s in ("covariance_eigh", "full")},
}


@dataclass(frozen=True)
class Race:
    seconds: float
    peer: str
    peer_seconds: float


def best_time(run: Callable[[], object], least: int = 3) -> tuple[float, object]:
    """The best time of so many runs, or more if they are quick, and what the last returned."""
    times, deadline = [], time.perf_counter() + 0.5
    while len(times) < least or (time.perf_counter() < deadline and len(times) < 200):
        if not times or times[-1] > 0.01:
            time.sleep(0.1)  # BLAS threads spin for a while after a run, and would slow the next
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return min(times), result


def fastest(runs: dict[str, Callable[[], object]]) -> tuple[str, float, object]:
    """The name, time and result of whichever run is fastest."""
    timed = {name: best_time(run, 1) for name, run in runs.items()}
    name = min(timed, key=lambda name: timed[name][0])
    seconds, result = best_time(runs[name], 2)
    return name, min(seconds, timed[name][0]), result


def tolerance(case: Case) -> float:
    """scikit-learn fits single-precision input in single precision."""
    return 5e-3 if case.dtype == "float32" else 1e-7


def fit(kind: str, case: Case) -> Race:
    X, y = case.inputs
    seconds, ours = best_time(lambda: OURS[kind](covariance="mle").fit(X, y))
    runs = {name: lambda make=make: make().fit(X, y) for name, make in PEERS[kind].items()}
    solver, peer_seconds, theirs = fastest(runs)
    some = X[:5000]
    assert_allclose(ours.predict_proba(some), theirs.predict_proba(some), atol=tolerance(case))
    return Race(seconds, f"scikit-learn {solver}", peer_seconds)


def predict(kind: str, case: Case) -> Race:
    X, y = case.inputs
    model, peer = OURS[kind](covariance="mle").fit(X, y), PEERS[kind]["eigen"]().fit(X, y)
    seconds, ours = best_time(lambda: model.predict(X))
    peer_seconds, theirs = best_time(lambda: peer.predict(X))
    assert np.mean(ours != theirs) <= tolerance(case) / 10
    return Race(seconds, "scikit-learn", peer_seconds)


def fit_pca(case: Case) -> Race:
    X = case.inputs[0]
    seconds, ours = best_time(lambda: mvpipe.PCA().fit(X))
    runs = {name: lambda make=make: make().fit(X) for name, make in PEERS["pca"].items()}
    solver, peer_seconds, theirs = fastest(runs)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_, rtol=tolerance(case))
    return Race(seconds, f"scikit-learn {solver}", peer_seconds)


def jackknife(kind: str, case: Case) -> Race:
    """R's time leaves out its start and the handing over of the data."""
    seconds, ours = best_time(lambda: mvpipe.jackknife(OURS[kind](), *case.inputs))
    x, y = case.arrays
    with tempfile.TemporaryDirectory() as folder:
        np.ascontiguousarray(x.T, float).tofile(Path(folder, "x"))
        y.astype(np.int32).tofile(Path(folder, "y"))
        command = ["Rscript", Path(__file__).with_name("mass.R"), folder, kind, *map(str, x.shape)]
        peer_seconds = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        theirs = np.fromfile(Path(folder, "posterior")).reshape(len(x), -1)
    assert_allclose(np.exp(ours.log_posterior), theirs, atol=1e-7)
    return Race(seconds, "MASS", peer_seconds)


def hold_priors(model: object, priors: np.ndarray) -> None:
    """Set the priors after the fit: given before, two of LDA's solvers would pool by them."""
    if isinstance(model, LinearDiscriminantAnalysis):
        shift = np.log(priors / model.priors_)
        model.intercept_ += shift if len(priors) > 2 else np.diff(shift)
    model.priors_ = priors


def bootstrap(kind: str, case: Case) -> Race:
    """The loop gets its rows as arrays and its draws for free. On a large table it runs only
    the first few replicates, and its time is scaled up."""
    run = partial(mvpipe.bootstrap, OURS[kind](covariance="mle"), *case.inputs)
    seconds, _ = best_time(partial(run, replicates=REPLICATES))
    x, y = case.arrays
    few = REPLICATES if case.rows < 10_000 else REPLICATES // 40
    draws, priors = Multipliers(0, few), np.bincount(y) / len(y)
    multipliers = draws.values(draws.starts(Rows.unlabelled(x)), range(few)).T.astype(int, "C")

    def loop(make: Callable) -> np.ndarray:
        wrong, tested = np.zeros((2, len(y)))
        for times in multipliers:
            model = make().fit(x.repeat(times, axis=0), y.repeat(times))
            hold_priors(model, priors)
            left = np.flatnonzero(times == 0)
            wrong[left] += model.predict(x.take(left, axis=0)) != y[left]
            tested[left] += 1
        return np.bincount(y, wrong / np.maximum(tested, 1)) / np.bincount(y, tested > 0)

    runs = {name: partial(loop, make) for name, make in PEERS[kind].items()}
    solver, peer_seconds, theirs = fastest(runs)
    assert_allclose(run(replicates=few).out_of_bag.errors.value, theirs, atol=tolerance(case))
    return Race(seconds, f"scikit-learn {solver}, {few} refits", peer_seconds * REPLICATES / few)
