"""Time each analysis on a small and a large catalog, and deconvolution beside astroML's XDGMM.

    python benchmarks/features.py [--rows 1000 10000000] [--only WORD ...] [--rho-oph FOLDER]

Rows are in memory, in three normal classes (2%, 38% and 60%) of ten features. Each timing is the
best of as many runs as fit in a second, and leaves out imports.
"""

import argparse
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

import mvpipe
from mvpipe import Gaussian

FEATURES, NOISY_FEATURES = 10, 5


class Catalog:
    def __init__(self, rows: int) -> None:
        self.random = np.random.default_rng(0)
        self.y = self.random.choice(3, rows, p=[0.02, 0.38, 0.6])
        self.x = self.random.standard_normal((rows, FEATURES))
        self.x *= np.array([0.4, 1, 1.5])[self.y, None]
        self.x += 0.7 * self.random.standard_normal((3, FEATURES))[self.y]
        self.weights = self.random.uniform(-0.1, 1, rows)
        self.normal = Gaussian.fit(self.x)

    @cached_property
    def gappy(self) -> np.ndarray:
        """A third of the rows lack something."""
        return np.where(self.random.random(self.x.shape, np.float32) < 0.04, np.nan, self.x)

    @cached_property
    def noisy(self) -> dict[str, np.ndarray]:
        errors = self.random.uniform(0.05, 0.5, (len(self.x), NOISY_FEATURES))
        x = self.random.normal(self.x[:, :NOISY_FEATURES], errors)
        return {"X": x, "y": self.y, "uncertainties": errors}


CASES: dict[str, Callable[[Catalog], object]] = {
    "normal: fit": lambda c: Gaussian.fit(c.x),
    "normal: log density": lambda c: c.normal.logpdf(c.x),
    "normal: log density, gaps in a third of rows": lambda c: c.normal.logpdf(c.gappy),
    "normal: sample": lambda c: c.normal.sample(len(c.x), 0),
    "Hotelling's T²": lambda c: mvpipe.hotelling(c.x, mean=np.zeros(FEATURES)),
    "MANOVA": lambda c: mvpipe.manova(c.x, c.y),
    "MANOVA, signed weights": lambda c: mvpipe.manova(c.x, c.y, sample_weight=c.weights),
    "F by pair": lambda c: mvpipe.pairwise_f(c.x, c.y),
    "F by feature": lambda c: mvpipe.feature_f(c.x, c.y),
    "Box's M": lambda c: mvpipe.box_m(c.x, c.y),
    "Mardia": lambda c: mvpipe.mardia(c.x, c.y),
    "canonical": lambda c: mvpipe.canonical(c.x, c.y),
    "stepwise": lambda c: mvpipe.stepwise(c.x, c.y),
    "QDA with costs and shrinkage: fit, predict": lambda c: (
        mvpipe.QDA(costs={0: {1: 5}}, shrinkage="auto").fit(c.x, c.y).predict(c.x)
    ),
    "selection": lambda c: mvpipe.selection(c.x, c.y),
    "selection, signed weights": lambda c: mvpipe.selection(c.x, c.y, sample_weight=c.weights),
    "selection, stepwise in each fold": lambda c: mvpipe.selection(c.x, c.y, stepwise=True),
    "compare, five classifiers": lambda c: mvpipe.compare(c.x, c.y),
    "halo, four rules": lambda c: mvpipe.halo(c.x, c.y, replicates=0),
    "halo, 200 replicates": lambda c: mvpipe.halo(c.x, c.y),
    "halo, robust": lambda c: mvpipe.halo(c.x, c.y, robust=True),
    "halo, uncertainties (5 features)": lambda c: mvpipe.halo(**c.noisy),
    "suspects": lambda c: mvpipe.suspects(c.x, c.y),
    "suspects, robust in each fold": lambda c: mvpipe.suspects(c.x, c.y, robust=True),
    "suspects, uncertainties in each fold": lambda c: mvpipe.suspects(**c.noisy),
}


def timed(function, *arguments, **options):
    """The least time of some runs, and the result."""
    times = []
    while sum(times) < 1 and len(times) < 5:
        start = time.perf_counter()
        result = function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return min(times), result


def time_features(sizes: list[int], names: list[str]) -> None:
    catalogs = [Catalog(rows) for rows in sizes]
    print("| Feature |", *(f"{rows:,} rows |" for rows in sizes))
    print("|---|" + "---:|" * len(sizes))
    for name in names:
        CASES[name](Catalog(1000))
        for catalog in catalogs:  # the inputs are not part of the timing
            getattr(catalog, "gappy" if "gaps" in name else "noisy" if "uncert" in name else "x")
        seconds = [timed(CASES[name], catalog)[0] for catalog in catalogs]
        cells = (f"{s:.2f} s |" if s > 0.2 else f"{1000 * s:.3g} ms |" for s in seconds)
        print(f"| {name} |", *cells, flush=True)


def simulated_cluster(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """A standard normal seen through uneven, correlated errors."""
    random, p = np.random.default_rng(0), NOISY_FEATURES
    roots = np.eye(p) + 0.3 * random.normal(size=(rows, p, p))
    roots *= random.lognormal(0, 0.7, (rows, 1, 1))
    errors = (roots @ random.normal(size=(rows, p, 1)))[..., 0]
    return random.normal(size=(rows, p)) + errors, roots @ roots.mT


def rho_oph_members(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Parallax and proper motion. The download has their errors, but not their correlations."""
    field, members = (
        mvpipe.read_catalog(folder / name) for name in ("gaia_dr2_field-result.vot", "tab_3.vot")
    )
    field = field.filter(np.isin(field["source_id"], members["source_id"]))
    features = ["parallax", "pmra", "pmdec"]
    errors = field[[f"{name}_error" for name in features]].to_numpy().astype(float)
    return field[features].to_numpy(), errors[:, :, None] ** 2 * np.eye(3)


def time_deconvolution(rho_oph: Path | None) -> None:
    try:
        from astroML.density_estimation import XDGMM
    except ImportError:
        print("astroML is not installed, so deconvolution is not compared with its XDGMM.")
        return
    clusters = {f"simulated, {n:,} × 5": simulated_cluster(n) for n in (1000, 20_000)}
    if rho_oph:
        clusters["ρ Oph members, 532 × 3"] = rho_oph_members(rho_oph)
    print("| Deconvolution | mvpipe | XDGMM | Ratio | Largest difference | log L, ours less its |")
    print("|---|" + "---:|" * 5)
    for name, (x, noise) in clusters.items():
        ours, fit = timed(Gaussian.fit, x, uncertainties=noise, covariance="mle")
        theirs, peer = timed(XDGMM(1, random_state=0).fit, x, noise)
        # In units of the fitted spreads.
        means = (fit.mean - peer.mu[0]) / fit.spread
        covariances = (fit.covariance - peer.V[0]) / np.outer(fit.spread, fit.spread)
        difference = np.abs([means, *covariances]).max()
        likelihood = peer.logL(x, noise)
        peer.mu, peer.V = fit.mean[None], fit.covariance[None]
        print(
            f"| {name} | {1000 * ours:.3g} ms | {theirs:.3g} s | {theirs / ours:.0f}× "
            f"| {difference:.1e} | {peer.logL(x, noise) - likelihood:+.1e} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 10_000_000])
    parser.add_argument("--only", nargs="+", default=[""], help="words in the names of cases")
    parser.add_argument("--rho-oph", type=Path, help="folder of Cánovas et al.'s (2019) tables")
    options = parser.parse_args()
    *names, last = [*CASES, "deconvolution"]
    if names := [name for name in names if any(word in name for word in options.only)]:
        time_features(options.rows, names)
        print()
    if any(word in last for word in options.only):
        time_deconvolution(options.rho_oph)


if __name__ == "__main__":
    main()
