"""The numbers that a predictor weighs, from what each of its models made of a sentence.

Stored predictors name these, so a feature's meaning never changes. A new one gets a new name.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sayable._core.prompts import Span

Floats = NDArray[np.float64]

_UNIT = re.compile(r"\w+(?:['.,]\w+)*|[^\w\s]+")
_COMMON = math.log(1e-3)
_RARE = math.log(1e-6)


@dataclass(frozen=True)
class Scored:
    """For each unit of a sentence, its log probability under a model and as a unigram."""

    logprobs: Floats
    unigrams: Floats


def units(text: str) -> list[Span]:
    """Words and runs of punctuation."""
    return [match.span() for match in _UNIT.finditer(text)]


def word_features(unigrams: Floats) -> dict[str, float]:
    """What needs no model. The first two are MORCELA's other terms (Tjuatja et al. 2025)."""
    return {
        "mean_unigram": unigrams.mean(),
        "inverse_length": 1 / len(unigrams),
        "log_length": math.log(len(unigrams)),
        "mean_unigram_floored": np.maximum(unigrams, _RARE).mean(),
        "rare_share": (unigrams < _RARE).mean(),
        "common_share": (unigrams > _COMMON).mean(),
    }


def scorer_features(scored: Scored) -> dict[str, float]:
    logprobs, unigrams = scored.logprobs, scored.unigrams
    # A name is surprising in any sentence, so a unit is blamed only for what exceeds its rarity.
    excess = np.sort(logprobs - unigrams)
    common, known = logprobs[unigrams > _COMMON], logprobs[unigrams >= _RARE]
    return {
        "mean_lp": logprobs.mean(),
        "norm_lp": -logprobs.sum() / unigrams.sum(),
        "worst": excess[0],
        "worst_three": excess[:3].mean(),
        "shortfall": -math.sqrt(-np.minimum(excess, 0).sum()),
        "common_mean": common.sum() / (len(common) + 1),
        "common_worst": common.min(initial=0),
        "common_total": -math.sqrt(max(0, -common.sum())),
        "known_mean": known.sum() / (len(known) + 1),
        "known_total": -math.sqrt(max(0, -known.sum())),
        "last": logprobs[-1],
    }


def context_features(alone: Scored, in_context: Scored) -> dict[str, float]:
    gains = in_context.logprobs - alone.logprobs
    return {"gain": gains.mean(), "worst_gain": gains.min()}


def judge_features(logprobs: Sequence[float]) -> dict[str, float]:
    """From the labels' log probabilities, worst label first. ``expected`` runs from 0 to 1."""
    shares = np.exp(np.subtract(logprobs, max(logprobs)))
    return {
        "log_odds": logprobs[-1] - logprobs[0],
        "expected": shares @ np.linspace(0, 1, len(shares)) / shares.sum(),
    }
