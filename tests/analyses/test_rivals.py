import pytest
from populations import iris

from mvpipe import analyses
from mvpipe.errors import MvpipeError


def test_the_printed_comparison():
    title, _, *lines = repr(analyses.compare(*iris(), classifiers="knn")).splitlines()
    assert title == "Ten folds of 150 rows"
    assert [line.split()[0] for line in lines[::3]] == ["lda", "qda", "knn"]
    assert lines[1].split()[:3] == ["lda", "versicolor", "0.96"]


def test_an_unknown_classifier_is_explained():
    with pytest.raises(MvpipeError, match='Did you mean "svm"'):
        analyses.compare(*iris(), classifiers=["svc"])
