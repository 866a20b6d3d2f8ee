"""Prediction intervals, from the errors on sentences that a fit did not see."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from sayable._io.settings import Settings
from sayable._stats.bootstrap import Floats

COVERAGE = 0.95

# Enough rows to place a band's 2.5th percentile.
_ROWS_IN_BAND, _MOST_BANDS = 150, 6


class Band(Settings):
    """How far below and above its prediction a rating may lie, for predictions around ``at``."""

    at: float
    below: float = Field(ge=0)
    above: float = Field(ge=0)


def _in_order(bands: tuple[Band, ...]) -> tuple[Band, ...]:
    if (places := [band.at for band in bands]) != sorted(places):
        raise ValueError("the bands should be in the order of their at")
    return bands


Bands = Annotated[tuple[Band, ...], Field(min_length=1), AfterValidator(_in_order)]


def fit_bands(predicted: Floats, ratings: Floats) -> tuple[Band, ...]:
    """Conformal quantiles of the errors, apart for low and high predictions, since people agree
    more on good sentences and cannot rate above the scale."""
    count = min(_MOST_BANDS, max(1, len(ratings) // _ROWS_IN_BAND))
    bands = []
    for rows in np.array_split(np.argsort(predicted), count):
        errors = np.sort(ratings[rows] - predicted[rows])
        outside = max(0, int((len(rows) + 1) * (1 - COVERAGE) / 2) - 1)
        below, above = max(0, -errors[outside]), max(0, errors[-1 - outside])
        bands.append(Band(at=predicted[rows].mean(), below=below, above=above))
    return tuple(bands)


def margins(expected: Floats, bands: Sequence[Band]) -> tuple[Floats, Floats]:
    """How far below and above each expected rating people's may lie."""
    places, below, above = np.array([(b.at, b.below, b.above) for b in bands]).T
    return np.interp(expected, places, below), np.interp(expected, places, above)


def with_intervals(expected: Floats, bands: Sequence[Band], widening: Floats | float = 1) -> Floats:
    """A row for each: the expected rating and the two ends of its interval, all from 0 to 1."""
    below, above = margins(expected, bands)
    low, high = expected - widening * below, expected + widening * above
    return np.column_stack([expected, low, high]).clip(0, 1)
