"""The findings of Kardinata, Sakai and Watanabe, each as a figure with a 95% interval.

Answers are arrays of sentences by conditions. A figure is an array over bootstrap draws, of which
draw 0 is the sample itself.
"""

from itertools import combinations

import numpy as np
from _outcomes import Estimate, Finding
from scipy import stats

from sayable._stats.bootstrap import Draws, percentile_interval, ratio

CONDITIONS = ("SO", "SK", "SKT", "SKD")
DOMAINS = ("lit", "jou", "adv", "acd", "ins", "com", "onl", "lgl")
GAINING = np.isin(DOMAINS, ("lit", "adv", "acd"))
LENIENT = np.isin(DOMAINS, ("lit", "adv", "acd", "lgl"))
ACADEMIC = np.isin(DOMAINS, "acd")

# The paper's figures are means over its six judges, worked out from its Tables 4 to 13.
GAIN = Finding(
    "Cues raise acceptance in literature, advertisements and academic text",
    "mean change there",
    9.8,
)
MORE = Finding("Those three gain more than the other five", "difference in change", 14.3)
TYPES = Finding("Types do more than a definition", "SKT − SKD", 7.1)
BY_DOMAIN = Finding(
    "The change depends on the domain", "widest gap between domains", 31.2, form=".1f"
)
LENIENCY = Finding(
    "Verdicts turn lenient in those three and in legal text", "leniency there", form="+.2f"
)
ACCEPTED = Finding(
    "Most sentences are accepted alone", "accepted under SO", 81.6, line=50, form=".1f"
)
KEPT = Finding(
    "What is accepted alone mostly stays so", "still accepted with cues", line=50, form=".1f"
)
KEYWORD = Finding(
    "The keyword starts more lasting changes than the types", "SK − SKX triggers", 26.8
)
WORDING = Finding("The change survives rewording", "least change over wordings, in its direction")
FAMILY = Finding(
    "Members of a family accept about as much", "size of the gap", line=10, sign=-1, form=".1f"
)
STRICTNESS = Finding("Judges differ in strictness", "widest gap under SO", 36.5, form=".1f")
BY_JUDGE = Finding("Judges differ in how cues move them", "widest gap in change", 17.8, form=".1f")
STABILITY = Finding("Judges differ in stability", "widest gap in mean score", form=".2f")
AGREEMENT = Finding("Judges agree little", "mean kappa", 0.22, line=0.4, sign=-1, form=".2f")
DIVERGE = Finding("They agree less with cues", "kappa, SO − the rest", 0.053, form="+.2f")
TECHNICAL = Finding(
    "They agree least on academic text", "kappa, the rest − academic", 0.163, form="+.2f"
)


class Sentences:
    """Resamples sentences within each domain, since the eight domains are no sample."""

    def __init__(self, domains):
        self._rows = [np.flatnonzero(np.asarray(domains) == code) for code in DOMAINS]
        self._draws = [Draws(rows, seed=n) for n, rows in enumerate(self._rows)]

    def means(self, values):
        """A value for each sentence, to its mean by domains and draws."""
        parts = zip(self._rows, self._draws, strict=True)
        return np.vstack([draws.sums(values[None, rows] / len(rows)) for rows, draws in parts])

    def mean(self, values, domains=slice(None)):
        return self.means(values)[domains].mean(axis=0)

    def count(self, chosen, domains):
        return np.array([chosen[rows].sum() for rows in self._rows])[domains].sum()

    def bounds(self, figures):
        """Values and their margins. Bonferroni's rule makes it safe to pick one afterwards."""
        figures = np.array(figures)
        count = sum(map(len, self._rows))
        free = count - len(DOMAINS)
        # The bootstrap's variance of a mean is too low by the factor (n − 1) / n in each domain.
        errors = figures[:, 1:].std(axis=1) * np.sqrt(count / free)
        return figures[:, 0], stats.t.isf(0.025 / len(figures), free) * errors

    def least(self, figures):
        values, margins = self.bounds(figures)
        return Estimate(values.min(), (values - margins).min(), (values + margins).min())

    def widest_gap(self, figures):
        values, margins = self.bounds([a - b for a, b in combinations(figures, 2)])
        gaps = np.abs(values)
        return Estimate(gaps.max(), (gaps - margins).max(initial=0), (gaps + margins).max())


def estimate(figure):
    return Estimate(figure[0], *percentile_interval(figure[1:]))


def bounded(figure, count, least, most):
    """Where all ``count`` sentences lie at one end, so does every draw. The exact binomial
    interval then stands in."""
    found = estimate(figure)
    if found.has_width or not np.isclose(found.value, [least, most]).any():
        return found
    reach = (most - least) * (1 - 0.025 ** (1 / count))
    return Estimate(found.value, max(least, found.value - reach), min(most, found.value + reach))


def change(answers):
    """Each sentence's mean change from SO over the three conditions with cues."""
    return answers[:, 1:].mean(axis=1) - answers[:, 0]


def of_changes(sentences, answers):
    """The findings that log odds can show as well as verdicts."""
    changes = sentences.means(change(answers))
    gain = changes[GAINING].mean(axis=0)
    return {
        GAIN: estimate(gain),
        MORE: estimate(gain - changes[~GAINING].mean(axis=0)),
        TYPES: estimate(sentences.mean(answers[:, 2] - answers[:, 3])),
        BY_DOMAIN: sentences.widest_gap(changes),
    }


def of_verdicts(sentences, verdicts):
    """One judge's findings. Rates are in percent."""
    mean, alone, cued = sentences.mean, verdicts[:, 0], verdicts[:, 1:]
    flipped = (cued != alone[:, None]).mean(axis=1)
    steps = np.diff(verdicts) != 0
    once = steps * (steps.sum(axis=1, keepdims=True) == 1)
    leniency = ratio(mean(change(verdicts), LENIENT), mean(flipped, LENIENT))
    kept = 100 * ratio(mean(alone * cued.mean(axis=1)), mean(alone))
    return of_changes(sentences, 100 * verdicts) | {
        LENIENCY: bounded(leniency, sentences.count(flipped > 0, LENIENT), -1, 1),
        ACCEPTED: bounded(100 * mean(alone), len(alone), 0, 100),
        KEPT: bounded(kept, alone.sum(), 0, 100),
        KEYWORD: estimate(100 * ratio(mean(once[:, 0]) - mean(once[:, 1]), mean(flipped > 0))),
    }


def of_wordings(sentences, wordings, direction):
    """``direction`` is the sign of the original prompt's change, on all its sentences."""
    changes = [direction * sentences.mean(change(answers)) for answers in wordings]
    return {WORDING: sentences.least(changes)}


def of_family(sentences, member, reference):
    rates = [100 * sentences.mean(verdicts.mean(axis=1)) for verdicts in (member, reference)]
    return {FAMILY: sentences.widest_gap(rates)}


def of_judges(sentences, judges):
    """The findings that compare the verdicts of two or more judges."""

    def gap(value):
        return sentences.widest_gap([sentences.mean(value(verdicts)) for verdicts in judges])

    cells = kappas(sentences, judges)
    return {
        STRICTNESS: gap(lambda verdicts: 100 * verdicts[:, 0]),
        BY_JUDGE: gap(lambda verdicts: 100 * change(verdicts)),
        STABILITY: gap(lambda verdicts: (np.diff(verdicts) != 0).sum(axis=1)),
        AGREEMENT: estimate(_defined_mean(cells)),
        DIVERGE: estimate(_defined_mean(cells[:1]) - _defined_mean(cells[1:])),
        TECHNICAL: estimate(_defined_mean(cells[:, ~ACADEMIC]) - _defined_mean(cells[:, ACADEMIC])),
    }


def kappas(sentences, judges):
    """Fleiss' kappa by conditions, domains and draws; NaN where all verdicts are alike."""
    cells, count = [], len(judges)
    for share in np.mean(judges, axis=0).T:
        apart = sentences.means(share * (1 - share) * count / (count - 1))
        accepted = sentences.means(share)
        cells.append(1 - ratio(apart, accepted * (1 - accepted)))
    return np.array(cells)


def _defined_mean(cells):
    """As the report's MeanD and MeanC."""
    return ratio(np.nansum(cells, axis=(0, 1)), np.isfinite(cells).sum(axis=(0, 1)))
