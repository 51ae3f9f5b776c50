import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from populations import classes, mean_and_covariance, signed_weights, studied
from scipy import stats
from scipy.special import log_softmax, logsumexp
from sklearn.metrics import confusion_matrix, roc_auc_score

from mvpipe.stats.curves import Curve, Overtraining
from mvpipe.stats.draws import folds
from mvpipe.stats.rows import Rows
from mvpipe.stats.scores import Scores


def log_posteriors(kind, x, y, weights, priors, points, shrinkage=0):
    """(n, K), by SciPy's densities."""
    own = [y == k for k in range(len(priors))]
    means, covariances = zip(*(mean_and_covariance(x[k], weights[k]) for k in own), strict=True)
    if kind == "lda":
        sizes = [weights[k].sum() - weights[k] @ weights[k] / weights[k].sum() for k in own]
        covariances = [np.average(covariances, 0, sizes)] * len(priors)
    covariances = np.array(covariances) * (1 - shrinkage * (1 - np.eye(x.shape[1])))
    normals = map(stats.multivariate_normal, means, covariances)
    return log_softmax(np.column_stack([n.logpdf(points) for n in normals]) + np.log(priors), 1)


def held_out(kind, x, y, weights, priors, part, shrinkage=0):
    logs = np.empty((len(x), len(priors)))
    for held in part == np.unique(part)[:, None]:
        training = x[~held], y[~held], weights[~held]
        logs[held] = log_posteriors(kind, *training, priors, x[held], shrinkage)
    return logs


@pytest.mark.parametrize("kind", ["lda", "qda"])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_method_equals_plain_refitting(kind, weighted):
    x, y = classes(shift=0.7)
    weights = signed_weights(len(x)) if weighted else np.ones(len(x))
    priors, costs = np.array([0.2, 0.3, 0.5]), np.array([[0, 1, 3], [2, 0, 1], [1, 1, 0.0]])
    data, study = studied(x, y, weights if weighted else None, priors=priors, costs=costs)
    examination, fold = study.examine(data.ranked), folds(data.ranked, 0)
    parts = {"jackknife": np.arange(len(x)), "tenfold": fold, "split_half": fold % 2}
    logs = {name: held_out(kind, x, y, weights, priors, part) for name, part in parts.items()}
    logs["apparent"] = log_posteriors(kind, x, y, weights, priors, x)
    for method, values in logs.items():
        expected = confusion_matrix(y, (np.exp(values) @ costs).argmin(1), sample_weight=weights)
        assert_allclose(examination.assessment.confusions[kind, method].weights[:, :3], expected)
    assert_allclose(
        examination.trials[kind].own, logs["jackknife"][np.arange(len(x)), y], atol=1e-9
    )

    odds = logs["tenfold"][:, 0] - logsumexp(logs["tenfold"][:, 1:], axis=1)
    mixed = weights * (priors / np.bincount(y, weights))[y]
    pairs = np.outer(mixed[y == 0], mixed[y != 0])
    auc = np.average(odds[y == 0, None] > odds[y != 0], weights=pairs)
    assert Curve.of(examination.assessment.held_out[kind]).auc == pytest.approx(auc, abs=5e-4)


def test_fisher_scores_in_training():
    x, y = classes()
    data, study = studied(x, y, target=1)
    auc = Curve.of(study.examine(data.ranked).assessment.training["fisher"]).auc
    assert auc == pytest.approx(roc_auc_score(y == 1, study.fits.fisher.score(x)), abs=5e-4)


def test_without_a_closed_form_trials_come_from_the_folds():
    x, y = classes()
    data, study = studied(x, y, shrinkage=0.3)
    examination = study.examine(data.ranked)
    fold = folds(data.ranked, 0)
    logs = held_out("qda", x, y, np.ones(len(x)), study.recipe.priors, fold, 0.3)
    assert ("qda", "jackknife") not in examination.assessment.confusions
    assert_allclose(examination.trials["qda"].own, logs[np.arange(len(x)), y], atol=1e-9)
    assert_array_equal(examination.trials["qda"].choice, logs.argmax(axis=1))


@pytest.mark.parametrize("settings", [{}, {"stepwise": True}, {"robust": True}])
def test_blocks_and_unfitted_rows_change_nothing(settings):
    x, y = classes([40, 30])
    more = np.vstack([x, np.full((3, 3), np.nan), [[1, np.nan, 2]] * 4, x[:5]])
    labels = np.concatenate([y, [0] * 7, [np.nan] * 5])
    data, study = studied(x, y, **settings)
    whole = study.examine(data.ranked).assessment
    data, study = studied(more, labels, **settings)
    pieces = data.summarise(lambda rows: study.examine(rows).assessment, 16)
    for key, confusion in whole.confusions.items():
        assert_array_equal(pieces.confusions[key].counts, confusion.counts)
    assert_allclose(pieces.held_out["qda"].weights, whole.held_out["qda"].weights)
    assert len(study.examine(data.ranked[:0]).typicality) == 0


@pytest.mark.parametrize("kind", ["lda", "qda"])
def test_incomplete_rows_are_scored_as_by_a_fit_to_the_features_that_they_have(kind):
    x, y = classes()
    study = studied(x, y)[1]
    points = np.array([[0.5, np.nan, 1], [np.nan, 2, np.nan], [1, 1, 1], [np.nan] * 3])
    verdict = Scores.of(study.fits.models, None, Rows.unlabelled(points)).verdicts[kind]
    for point, ours in zip(points[:3], verdict.decision.log_posterior.T, strict=False):
        has, priors = ~np.isnan(point), study.recipe.priors
        expected = log_posteriors(kind, x[:, has], y, np.ones(len(x)), priors, point[has])
        assert_allclose(ours, expected[0], atol=1e-9)
    assert verdict.measures.features_used.tolist() == [2, 1, 3, 0]
    assert verdict.choice[3] == -1


def test_selecting_inside_each_fold_finds_nothing_in_noise():
    random, y, errors = np.random.default_rng(0), np.arange(50) % 2, []
    for _ in range(25):
        data, study = studied(random.normal(size=(50, 40)), y, stepwise=True)
        confusions = study.examine(data.ranked).assessment.confusions
        errors.append(
            [1 - confusions["lda", m].matrix.trace() / 50 for m in ("apparent", "tenfold")]
        )
    apparent, tenfold = np.mean(errors, axis=0)
    assert apparent < 0.37
    assert tenfold == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(("rows", "overtrained"), [(50, True), (5000, False)])
def test_overtraining_shows_only_on_an_overfit(rows, overtrained):
    data, study = studied(*classes([rows, rows], p=20, shift=0.1))
    assessment = study.examine(data.ranked).assessment
    check = Overtraining.of(assessment.training["lda"], assessment.held_out["lda"])
    assert check.overtrained == overtrained
    assert (min(check.distances) > 0.15) == overtrained


def test_a_class_of_one_row_is_undecided_when_held_out():
    data, study = studied(*classes([30, 30, 1]), target=2)
    assessment = study.examine(data.ranked).assessment
    for method in ("jackknife", "tenfold", "split_half"):
        assert assessment.confusions["lda", method].undecided.tolist() == [0, 0, 1]
    assert study.fits.models["qda"].kept.tolist() == [0, 1]
    assert not assessment.held_out  # its one row has no held-out score to draw a curve from


def test_one_class_has_shells_but_no_discriminants():
    data, study = studied(classes([30])[0], None)
    examination = study.examine(data.ranked)
    assert set(study.fits.reasons) == {"lda", "qda", "fisher"}
    assert np.isfinite(examination.typicality).all()
