"""What each measure is, and which of a rater's measures leads."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd

RATING = "rating"
Z_SCORE = "z_score"
P_ACCEPTABLE = "p_acceptable"
LOG_ODDS = "log_odds"
EXPECTED_RATING = "expected_rating"
ACCEPTABILITY = "acceptability"
PREFERRED = "preferred"
P_PREFERRED = "p_preferred"
OF_PAIRS = (PREFERRED, P_PREFERRED)
MORCELA = "morcela"
ENSEMBLE = "ensemble"
LABEL_SHARE = "label_share"
CONTEXT_DROPPED = "context_dropped"

CHOSEN = "chosen"
"""A forced choice: two rows a trial, 1 for the version that was chosen and 0 for the other."""

REGION = "surprisal_region_"
"""With a region's number from 1 after it, the measure of that region's surprisal in nats."""

PROBABILITY_MEASURES = ("logprob", "mean_lp", "pen_lp", "norm_lp", "slor")

Kind = Literal["answer", "probability", "score", "choice", "region", "diagnostic"]


@dataclass(frozen=True)
class Measure:
    """``words`` name it in a sentence, and ``label`` on an axis.

    An answer lies on its rater's scale, and any other measure within ``limits``, if it has them.
    A diagnostic tells how a value was obtained, and nothing of acceptability.
    """

    kind: Kind
    words: str
    label: str
    limits: tuple[float, float] | None = None


_SHARE = (0.0, 1.0)

# Of the measures that a rater has, the first here leads. The order is fixed beforehand, since to
# quote or test each rater's best measure would be too hopeful.
MEASURES = {
    Z_SCORE: Measure("score", "z-score", "Rating (z-score)"),
    P_PREFERRED: Measure("probability", "probability of being preferred", "P(preferred)", _SHARE),
    PREFERRED: Measure("score", "share preferred", "Share preferred", _SHARE),
    EXPECTED_RATING: Measure("score", "expected rating", "Expected rating"),
    LOG_ODDS: Measure("score", "log odds of “acceptable”", "Log odds"),
    P_ACCEPTABLE: Measure("probability", "probability of “acceptable”", "P(acceptable)", _SHARE),
    "slor": Measure("score", "SLOR", "SLOR"),
    ACCEPTABILITY: Measure("score", "predicted rating", "Predicted rating"),
    RATING: Measure("answer", "rating", "Rating"),
    CHOSEN: Measure("choice", "share chosen", "Share chosen", _SHARE),
    "logprob": Measure("score", "log probability", "Log probability"),
    "mean_lp": Measure("score", "mean_lp", "mean_lp"),
    "pen_lp": Measure("score", "pen_lp", "pen_lp"),
    "norm_lp": Measure("score", "norm_lp", "norm_lp"),
    MORCELA: Measure("score", "MORCELA", "MORCELA"),
    ENSEMBLE: Measure("score", "combined score", "Combined score"),
    LABEL_SHARE: Measure("diagnostic", "label share", "Label share", _SHARE),
    CONTEXT_DROPPED: Measure("diagnostic", "tokens of context dropped", "Tokens dropped"),
}
_RANKS = {name: rank for rank, name in enumerate(MEASURES)}

# Two versions of a sentence are compared by choice, or by total log probability as in BLiMP.
_FOR_PAIRS = (CHOSEN, "logprob")


def described(name: str) -> Measure:
    """A measure of the user's own is a score, under its own name."""
    if name.startswith(REGION):
        return Measure("region", "surprisal", "Surprisal (nats)")
    return MEASURES.get(name, Measure("score", name, name))


def rates_an_item(name: str) -> bool:
    """Whether a measure says how acceptable one item is, which a choice or a region does not."""
    return described(name).kind in ("answer", "probability", "score")


def main_measure(names: Iterable[str], *, pairs: bool = False) -> str:
    """The one that leads among a rater's measures; with ``pairs``, for comparing two versions."""
    given = list(dict.fromkeys(names))
    if pairs:
        for name in _FOR_PAIRS:
            if name in given:
                return name

    def rank(name: str) -> tuple[bool, float]:
        return described(name).kind == "diagnostic", _RANKS.get(name, math.inf)

    return min(given, key=rank)


def main_rows(table: pd.DataFrame, *, pairs: bool = False) -> pd.DataFrame:
    """The rows of each rater's main measure, which is never a region's."""
    table = table[~table["measure"].astype(str).str.startswith(REGION)]
    measures = table.groupby("rater")["measure"]
    return table[table["measure"] == measures.transform(main_measure, pairs=pairs)]
