"""The rated sets as tables with ``text``, ``group``, and people's mean ``rating``."""

import csv

import numpy as np
import pandas as pd
from _harness import DATA
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfVectorizer

# Cosine of character n-grams, above which two sentences count as versions of one.
SIMILAR = 0.3


def means(lists):
    return [np.mean([int(value) for value in cell.split(",")]) for cell in lists]


def bll2018():
    table = pd.read_csv(DATA / "human/bll2018/processed_ratings.csv", keep_default_na=False)
    return pd.DataFrame(
        {
            "text": table["Sentence"],
            "before": table["Pre-Context"],
            "after": table["Post-Context"],
            "group": [f"bll2018 {source}" for source in table["ID"]],
            "rating": means(table["Without-Context Ratings"]),
            "rating_in_context": means(table["With-Context Ratings"]),
        }
    )


def smog():
    """The file does not say which rows share a source, so each translation joins the original
    that it most resembles, and whatever else is very like it."""
    table = pd.read_csv(DATA / "human/smog/enwiki.csv", sep="\t", quoting=csv.QUOTE_NONE)
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5)).fit_transform(table["text"])
    likeness = (vectors @ vectors.T).toarray()
    joined = likeness > 2 * SIMILAR
    for rows in table.groupby("language").indices.values():
        nearest = rows[likeness[:, rows].argmax(axis=1)]
        close = np.flatnonzero(likeness[np.arange(len(table)), nearest] > SIMILAR)
        joined[close, nearest[close]] = True
    groups = [f"smog {n}" for n in connected_components(joined, directed=False)[1]]
    return pd.DataFrame({"text": table["text"], "group": groups, "rating": table["mean_rating"]})


def cola():
    """Both development sets. ``rating`` is the linguists' label, 0 or 1."""
    options = {
        "sep": "\t",
        "quoting": csv.QUOTE_NONE,
        "names": ["source", "rating", "mark", "text"],
    }
    parts = [
        pd.read_csv(DATA / f"human/cola/{part}_dev.tsv", **options).assign(part=part)
        for part in ("in_domain", "out_of_domain")
    ]
    return pd.concat(parts, ignore_index=True)[["text", "part", "rating"]]
