"""The scikit-learn interface: thin layers over the passes that the workflow runs."""

from mvpipe.estimators.classifiers import LDA, QDA
from mvpipe.estimators.fisher import Fisher
from mvpipe.estimators.pca import PCA
from mvpipe.estimators.resampling import bootstrap, cross_validate, jackknife

__all__ = ["LDA", "PCA", "QDA", "Fisher", "bootstrap", "cross_validate", "jackknife"]
