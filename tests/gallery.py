"""Every kind of figure, drawn from any labelled rows, for the tests of figures and pages."""

import numpy as np

from mvpipe import figures as f


def blobs(rows, features, classes, seed=0):
    """Heavy-tailed classes of falling size: x and label."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, classes + 1)
    label = np.r_[np.arange(classes), rng.choice(classes, rows - classes, p=shares / shares.sum())]
    return 3 * rng.normal(size=(classes, features))[label] + rng.standard_t(
        4, (rows, features)
    ), label


def gallery(x, label, names, classes, target=0):
    """Name -> function that draws that figure."""
    rng = np.random.default_rng(0)
    count, p = len(classes), len(names)
    sizes = np.bincount(label, minlength=count)
    palette = f.Palette(classes, sizes, target)
    groups = [x[label == k] for k in range(count)]
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    _, singular, axes = np.linalg.svd(z, full_matrices=False)
    pcs = z @ axes[:2].T
    pc_names = ["PC1 (σ)", "PC2 (σ)"][: pcs.shape[1]]
    centres = np.array([pcs[label == k].mean(axis=0) for k in range(count)])
    covariances = {k: np.atleast_2d(np.cov(g.T)) for k, g in enumerate(groups) if len(g) > 2}
    correlations = {
        k: c / np.sqrt(np.outer(np.diag(c), np.diag(c))) for k, c in covariances.items()
    }
    edges = np.array([np.linspace(*f.bulk(g[:, i] for g in groups), 41) for i in range(p)])
    heights = np.array([[np.histogram(g[:, i], edges[i])[0] for i in range(p)] for g in groups])
    t = np.linspace(-np.pi, np.pi, 100)
    waves = np.array([(np.sin if i % 2 else np.cos)((i + 1) // 2 * t) for i in range(p)])
    circle = np.column_stack([np.cos(t), np.sin(t)])

    def nearest(points):
        return np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)

    def ellipses(i, j):
        roots = {k: np.linalg.cholesky(c[np.ix_([i, j], [i, j])]) for k, c in covariances.items()}
        return {
            k: [groups[k][:, [i, j]].mean(axis=0) + r * circle @ root.T for r in (1.5, 2.5)]
            for k, root in roots.items()
        }

    def quantiles(k):
        observed = ((groups[k] - groups[k].mean(axis=0)) ** 2 / np.diag(covariances[k])).sum(axis=1)
        return np.sort(rng.chisquare(p, sizes[k])), np.sort(observed)

    confusion = np.zeros((count, count), int)
    np.add.at(confusion, (label, nearest(pcs)), 1)
    wrong = 1 - np.diag(confusion) / sizes
    rates = {
        "apparent": f.Rates(0.9 * wrong),
        "jackknife": f.Rates(wrong, 0.8 * wrong, 0.05 + 0.95 * wrong),
        "bootstrap .632+": f.Rates(0.95 * wrong, 0.7 * wrong, 0.04 + 0.96 * wrong),
    }
    score = -np.linalg.norm(pcs - centres[target], axis=1)
    wanted = label == target
    bins = np.linspace(np.quantile(score, 0.02), 0, 31)
    halves = [
        np.array([np.histogram(score[i::2][w[i::2]], bins)[0] for w in (wanted, ~wanted)])
        for i in (0, 1)
    ]
    scores = [f.Scores(m, bins, *halves, np.sqrt(halves[1])) for m in ("LDA", "QDA")]
    hits = wanted[np.argsort(-score)].cumsum()
    taken = np.arange(1, len(x) + 1)
    found, false = hits / hits[-1], (taken - hits) / max(len(x) - hits[-1], 1)
    models = {"LDA": 1, "QDA": 0.6, "logistic": 1.4, "knn": 2}
    middle = np.searchsorted(found, 0.8)
    roc = {m: (false, found**power) for m, power in models.items()}
    purity = {m: (found, (hits / taken) ** power) for m, power in models.items()}
    points = [f.Mark("80% efficiency", found[middle], (hits / taken)[middle], "LDA")]
    points.append(f.Mark("best single cut", 0.6, 0.3))
    halo = np.where(wanted, target, np.where(score > np.quantile(score, 0.98), f.HALO, f.REST))
    gappy = np.where(rng.random(x.shape) < 0.1, np.nan, x)
    return {
        "matrix": lambda: f.scatter_matrix(x, label, names, palette),
        "ellipses": lambda: f.scatter_matrix(x, label, names, palette, outlines=ellipses, most=3),
        "projections": lambda: f.scatter_panels(
            [
                f.Panel(pcs, label, pc_names, "PCA", arrows=axes[:2].T, arrow_names=names),
                f.Panel(pcs, label, pc_names, "LDA", centres=centres, regions=nearest),
            ],
            palette,
        ),
        "halo": lambda: f.scatter_panels([f.Panel(x[:, -2:], halo, names[-2:])], palette),
        "strips": lambda: f.scatter_panels(
            [f.Panel(gappy[:, [i]], halo, [names[i]]) for i in range(p)], palette, most=4
        ),
        "histograms": lambda: f.histograms(edges, heights, names, palette),
        "correlations": lambda: f.correlation_maps(correlations, names, palette),
        "andrews": lambda: f.andrews_curves(t, z @ waves, label, palette),
        "parallel": lambda: f.parallel_coordinates(z, label, names, palette),
        "qq": lambda: f.qq_plots({k: quantiles(k) for k in covariances}, palette),
        "distances": lambda: f.distance_map(
            np.linalg.norm(centres[:, None] - centres, axis=2), palette
        ),
        "confusion": lambda: f.confusion_maps({"LDA": confusion, "QDA": confusion.T}, palette),
        "scree": lambda: f.scree(singular**2),
        "stepwise": lambda: f.stepwise_history(
            [f"+ {n}" for n in names], 0.8 ** np.arange(1, p + 1)
        ),
        "errors": lambda: f.error_rates({"LDA": rates, "QDA": rates}, palette),
        "ranking": lambda: f.ranking_bars(names, np.abs(axes[0]), "Separation"),
        "scores": lambda: f.score_distributions(scores, palette),
        "trade-offs": lambda: f.trade_offs(
            [
                f.TradeOff("False-positive rate", "Efficiency", roc, chance=(0, 1), log_x=True),
                f.TradeOff("Efficiency", "Purity", purity, points),
            ]
        ),
    }
