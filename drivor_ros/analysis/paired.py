"""Differences between two results on the same cases, with 95 % confidence intervals."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

# Seconds. Frames close in time show the same situation, so a bag's count by stretches this long.
STRETCH = 20.0
_UPPER_QUANTILE = 0.975


@dataclass(frozen=True)
class Difference:
    first: float
    second: float
    difference: float  # the second less the first
    interval: tuple[float, float] | None  # None with only one group, or if no pair differs
    pairs: int

    @property
    def is_clear(self) -> bool:
        """Whether chance is an unlikely cause."""
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


def of_means(first: ArrayLike, second: ArrayLike, groups: ArrayLike) -> Difference | None:
    """Over the pairs without a NaN; None if there is none.

    Only the `groups`, such as drives, are taken to be independent of one another. The interval is
    the jackknife's over them, which is the paired t-test's where each group is one pair.
    """
    a, b = np.asarray(first, float), np.asarray(second, float)
    known = ~np.isnan(b - a)
    if not known.any():
        return None
    a, b = a[known], b[known]
    _, group, sizes = np.unique(np.asarray(groups)[known], return_inverse=True, return_counts=True)
    mean, interval = float(np.mean(b - a)), None
    # Where no pair differs, a width of 0 would claim that none ever can.
    if (count := len(sizes)) > 1 and (a != b).any():
        sums = np.bincount(group, b - a)
        without_each = (sums.sum() - sums) / (len(a) - sizes)
        error = math.sqrt((count - 1) * without_each.var())
        margin = float(stats.t.ppf(_UPPER_QUANTILE, count - 1)) * error
        interval = (mean - margin, mean + margin)
    return Difference(float(a.mean()), float(b.mean()), mean, interval, len(a))


def of_rates(first: ArrayLike, second: ArrayLike) -> Difference | None:
    """For independent pairs of 0 and 1, without those that hold a NaN.

    Bonett and Price's interval adds one pair that differs in each direction. So it keeps a width
    where few pairs differ or none, as is usual for collisions.
    """
    a, b = np.asarray(first, float), np.asarray(second, float)
    known = ~np.isnan(b - a)
    if not known.any():
        return None
    a, b = a[known], b[known]
    padded = np.concatenate([b - a, (-1.0, 1.0)])
    centre = float(padded.mean())
    margin = float(stats.norm.ppf(_UPPER_QUANTILE)) * math.sqrt(padded.var() / len(padded))
    interval = (max(centre - margin, -1.0), min(centre + margin, 1.0))
    return Difference(float(a.mean()), float(b.mean()), float(np.mean(b - a)), interval, len(a))
