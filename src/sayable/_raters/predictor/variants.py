"""Telling by their wording which sentences are variants of one another, for a fit whose file does
not say. Variants in different folds would test a predictor on what it has nearly seen."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack
from scipy.sparse.csgraph import connected_components

_RUN_LENGTH, _ROWS_AT_ONCE = 4, 500
# Of the cosine between two sentences' runs of letters, weighted by their rarity.
_ALIKE, _STEP = 0.4, 0.1
# Of a group's pairs, the share that must be alike.
_KNIT = 0.5


def variant_groups(texts: Sequence[str]) -> np.ndarray:
    """Each text's group, as the number of its first member.

    Sentences from one template form a chain, in which each is like the next and most are unlike.
    Such a chain is cut again, at a higher likeness.
    """
    likeness, groups = _likeness(texts), np.arange(len(texts))
    pending = [(groups.copy(), _ALIKE)]
    while pending:
        rows, least = pending.pop()
        alike = likeness[rows][:, rows] >= least
        _, parts = connected_components(alike, directed=False)
        links = np.bincount(parts, weights=alike.sum(axis=1))
        for part in np.flatnonzero(np.bincount(parts) > 1):
            members = rows[parts == part]
            if links[part] >= _KNIT * len(members) ** 2:
                groups[members] = members[0]
            else:
                pending.append((members, least + _STEP))
    return groups


def _likeness(texts: Sequence[str]) -> csr_array:
    """The cosines that reach ``_ALIKE``."""
    numbers: dict[str, int] = {}
    rows, columns = [], []
    for row, text in enumerate(texts):
        padded = f" {' '.join(text.casefold().split())} "
        starts = range(max(1, len(padded) - _RUN_LENGTH + 1))
        for run in dict.fromkeys(padded[start : start + _RUN_LENGTH] for start in starts):
            rows.append(row)
            columns.append(numbers.setdefault(run, len(numbers)))
    rarity = 1 + np.log((1 + len(texts)) / (1 + np.bincount(columns)))
    vectors = csr_array((rarity[columns], (rows, columns)))
    vectors = diags_array((vectors * vectors).sum(axis=1) ** -0.5) @ vectors
    others, blocks = vectors.T.tocsr(), []
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        cosines = vectors[start : start + _ROWS_AT_ONCE] @ others
        blocks.append(cosines * (cosines >= _ALIKE))
    return vstack(blocks, format="csr")
