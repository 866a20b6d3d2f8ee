"""What a trained network lacks to be a predictor: intervals, and ratings in context."""

import numpy as np

from sayable._core.progress import silent
from sayable._raters.predictor.adapting import Adaptation
from sayable._raters.predictor.intervals import COVERAGE, Band, fit_bands, margins, with_intervals
from sayable._raters.rater import Resources
from sayable._raters.scorer.passages import Passage

# People in context use less of the scale. bll2018's slope, 0.5, is that of raters who hardly agreed
# with each other, and noise alone draws a mean to the middle. So this is chosen, and not fitted.
CONTEXT_SLOPE = 0.8


def with_outputs(rows, predictor, store, language="en"):
    """The rows that the predictor rates, with ``ours`` from 0 to 1, and ``like_example``."""
    reader = predictor.reader(Resources(store), device="auto", language=language)
    features, statuses = reader.gather(list(map(Passage, rows["text"])), silent)
    found = rows.assign(
        ours=features["rating"].to_numpy(), like_example=features["example"].to_numpy()
    )
    return found[np.array(statuses) == "ok"]


def alone(found):
    return Adaptation(bands=fit_bands(found["ours"].to_numpy(), found["target"].to_numpy()))


def least_widening(found, bands, share=1):
    """The factor at which the intervals cover ``found``, if each row takes its ``share`` of it."""
    for factor in np.arange(1, 4, 0.05).round(2):
        _, low, high = with_intervals(found["ours"].to_numpy(), bands, 1 + (factor - 1) * share).T
        if found["target"].between(low, high).mean() >= COVERAGE:
            break
    return float(factor)


def in_context(found, alone):
    """A line through the rating that context leaves as it is in bll2018."""
    target = (found["rating_in_context"].to_numpy() - 1) / 3
    slope, intercept = np.polyfit(found["target"], target, 1)
    unmoved = intercept / (1 - slope)
    intercept = unmoved * (1 - CONTEXT_SLOPE)
    expected = intercept + CONTEXT_SLOPE * found["ours"].to_numpy()
    bands = [holding(alone, band, intercept) for band in fit_bands(expected, target)]
    return Adaptation(intercept=intercept, slope=CONTEXT_SLOPE, bands=bands)


def holding(alone, band, intercept):
    """``band``, widened to hold the interval for the sentence alone, moved along the line. By
    bll2018's errors only, people would never rate a bad sentence below its prediction."""
    below, above = margins((band.at - intercept) / CONTEXT_SLOPE, alone.bands)
    return Band(
        at=band.at,
        below=max(band.below, CONTEXT_SLOPE * below),
        above=max(band.above, CONTEXT_SLOPE * above),
    )
