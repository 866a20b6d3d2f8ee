"""The data behind the page's searchable table of sentences, which draws one screenful at a time."""

from typing import Any

import numpy as np
import pandas as pd

from sayable._core.ratings import EXPECTED_RATING, ORIGINAL, P_ACCEPTABLE, RATING
from sayable._report.data import ReportData

# About 8 MB of page. Beyond it a browser no longer opens the page at once.
_MOST_CELLS = 1_500_000
_MOST_ITEMS = 40_000
_SHOWN = (RATING, P_ACCEPTABLE, EXPECTED_RATING, "slor")


def sentence_table(data: ReportData) -> dict[str, Any]:
    """Columns of text, and for each rater's main measures a list of answers for each condition."""
    series = [(rater, m) for rater in data.manifest.raters for m in _measures(data, rater.name)]
    size = min(_MOST_ITEMS, _MOST_CELLS // max(1, len(series) * len(data.conditions)))
    items = data.items.head(size)
    failed = data.ratings[(data.ratings["status"] != "ok") & (data.ratings["variant"] == ORIGINAL)]
    return {
        "total": len(data.items),
        "ids": list(items.index),
        "texts": list(items["text"]),
        "domains": data.domains,
        "domainOf": pd.Index(data.domains).get_indexer(items["domain"]).tolist(),
        "conditions": list(data.conditions),
        "baseline": data.conditions.index(data.baseline) if data.conditions else 0,
        "series": [
            {
                "rater": rater.name,
                "measure": measure,
                "verdict": (rater.name, measure) in data.binary_series(rater),
                "answers": _answers(data, rater.name, measure, failed, size),
            }
            for rater, measure in series
        ],
    }


def _measures(data: ReportData, rater: str) -> list[str]:
    measures = data.measures(rater)
    return [name for name in _SHOWN if name in measures] or measures[:1] or [RATING]


def _answers(
    data: ReportData, rater: str, measure: str, failed: pd.DataFrame, size: int
) -> list[list[Any]]:
    """Numbers; the status where every answer failed; None where the item was not asked."""
    values = data.means(rater, measure).to_numpy().round(3)
    cells = np.where(np.isnan(values), np.array(None), values)
    whole = values == values.round()
    cells[whole] = [int(value) for value in values[whole]]
    rows = failed[(failed["rater"] == rater) & failed["measure"].isin([measure, RATING])]
    at = rows["item"].cat.codes.to_numpy(), rows["condition"].cat.codes.to_numpy()
    cells[at] = np.where(np.isnan(values[at]), rows["status"].to_numpy(dtype=object), cells[at])
    return cells[:size].T.tolist()
