"""What the first pass over the rows leaves for later stages, whatever the settings of the fit."""

from dataclasses import dataclass

from mvpipe.stats.moments import Moments
from mvpipe.stats.rows import Rows


@dataclass(frozen=True)
class Population:
    """Moments by fold and class, and by class alone; and a seeded sample of each class."""

    by_fold: Moments
    moments: Moments
    sample: Rows
    seed: int
