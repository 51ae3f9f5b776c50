"""Discriminants by the textbook, one refit at a time: the reference for the closed forms."""

import numpy as np
from scipy.special import logsumexp


def clouds(seed, counts=(14, 20, 9), features=3, spacing=1.0):
    """Shuffled rows of overlapping normal classes, each with a covariance of its own."""
    random = np.random.default_rng(seed)
    parts = [
        random.normal(size=(n, features)) @ (np.eye(features) + 0.3 * mixing) + spacing * mean
        for n in counts
        for mixing, mean in [(random.normal(size=(features,) * 2), random.normal(size=features))]
    ]
    order = random.permutation(sum(counts))
    return np.vstack(parts)[order], np.repeat(np.arange(len(counts)), counts)[order]


def weights(style, rows, seed):
    random = np.random.default_rng(seed)
    w = random.uniform(0.5, 2, rows)
    if style == "signed":
        w[random.choice(rows, 3, replace=False)] = [-0.1, -0.05, 0]
    return None if style == "none" else w


def fit(kind, x, y, classes, w=None, divisor="unbiased"):
    """Means and covariances, or None if a class is empty or a covariance is not regular."""
    w = np.ones(len(x)) if w is None else w
    means, scatters, divisors = [], [], []
    for k in range(classes):
        own, weight = x[y == k], w[y == k]
        if weight.sum() <= 0:
            return None
        means.append(weight @ own / weight.sum())
        scatters.append(((own - means[-1]).T * weight) @ (own - means[-1]))
        divisors.append(weight.sum() - (divisor == "unbiased") * (weight @ weight) / weight.sum())
    if kind == "lda":
        scatters, divisors = [sum(scatters)] * classes, [sum(divisors)] * classes
    if min(divisors) < 1e-12 or np.linalg.eigvalsh(scatters).min() < 1e-10:
        return None
    return np.array(means), np.array(scatters) / np.array(divisors)[:, None, None]


def log_posterior(normals, priors, x):
    """(n, K)"""
    joint = np.column_stack(
        [
            np.log(prior)
            - np.linalg.slogdet(covariance)[1] / 2
            - ((x - mean) * np.linalg.solve(covariance, (x - mean).T).T).sum(axis=1) / 2
            for prior, mean, covariance in zip(priors, *normals, strict=True)
        ]
    )
    return joint - logsumexp(joint, axis=1, keepdims=True)


def choose(logs, costs=None):
    return logs.argmax(axis=1) if costs is None else (np.exp(logs) @ costs).argmin(axis=1)


def jackknife(kind, x, y, priors, w=None, divisor="unbiased"):
    """(n, K) log posteriors, NaN where the other rows cannot be fitted."""
    w = np.ones(len(x)) if w is None else w
    logs = np.full((len(x), len(priors)), np.nan)
    for i in range(len(x)):
        rest = np.arange(len(x)) != i
        if normals := fit(kind, x[rest], y[rest], len(priors), w[rest], divisor):
            logs[i] = log_posterior(normals, priors, x[i : i + 1])[0]
    return logs


def out_of_bag(kind, x, y, priors, multipliers, w=None, divisor="unbiased", costs=None):
    """Weights by true and chosen class, and which replicates could be fitted."""
    w = np.ones(len(x)) if w is None else w
    votes, regular = np.zeros((len(x), len(priors))), []
    for times in multipliers.T.astype(int):
        drawn, left = np.repeat(np.arange(len(x)), times), np.flatnonzero(times == 0)
        normals = fit(kind, x[drawn], y[drawn], len(priors), w[drawn], divisor)
        regular.append(normals is not None)
        if normals:
            votes[left, choose(log_posterior(normals, priors, x[left]), costs)] += 1
    votes *= (w / np.maximum(votes.sum(axis=1), 1))[:, None]
    return np.array([votes[y == k].sum(axis=0) for k in range(len(priors))]), np.array(regular)
