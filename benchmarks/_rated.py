"""The rated sets as tables with ``text``, ``group``, and people's mean ``rating``."""

import csv
import zipfile

import numpy as np
import pandas as pd
from _harness import DATA
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfVectorizer

# Cosine of character n-grams, above which two sentences count as versions of one.
SIMILAR = 0.3


def means(lists):
    return [np.mean([int(value) for value in cell.split(",")]) for cell in lists]


def medians_of_three(lists):
    random = np.random.default_rng(0)
    return [np.median(random.permutation(cell.split(",")).astype(int)[:3]) for cell in lists]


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
            "median_of_three": medians_of_three(table["Without-Context Ratings"]),
        }
    )


def smog(name="enwiki"):
    """The file does not say which rows share a source, so each translation joins the original
    that it most resembles, and whatever else is very like it."""
    table = _four_point(name)
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5)).fit_transform(table["text"])
    likeness = (vectors @ vectors.T).toarray()
    joined = likeness > 2 * SIMILAR
    for rows in table.groupby("language").indices.values():
        nearest = rows[likeness[:, rows].argmax(axis=1)]
        close = np.flatnonzero(likeness[np.arange(len(table)), nearest] > SIMILAR)
        joined[close, nearest[close]] = True
    groups = [f"{name} {n}" for n in connected_components(joined, directed=False)[1]]
    return pd.DataFrame({"text": table["text"], "group": groups, "rating": table["rating"]})


def _four_point(name):
    table = pd.read_csv(DATA / f"human/smog/{name}.csv", sep="\t", quoting=csv.QUOTE_NONE)
    return table[table["MOP"] == "MOP4"].rename(columns={"mean_rating": "rating"})


def adger():
    return _four_point("adger")[["text", "rating"]]


def whether_islands():
    """Rescaled from 1 to 7."""
    folder = DATA / "experiments/whether-islands"
    table = pd.read_csv(folder / "stimuli.csv")
    rated = pd.read_csv(folder / "ratings.csv").groupby("unique_id")["response"].mean()
    ratings = 1 + (table["unique_id"].map(rated) - 1) / 2
    return pd.DataFrame({"text": table["sentence"], "rating": ratings}).dropna()


def german_word_order():
    """Rescaled from 1 to 5."""
    folder, parts = DATA / "experiments/german-word-order", []
    for kind in ("test", "filler"):
        table = pd.read_csv(folder / f"stimuli_{kind}_basic.csv")
        rated = pd.read_csv(folder / f"LikertSkala_{kind}.csv").groupby("itemId")["ANSWER"].mean()
        ratings = 1 + (table["itemId"].map(rated) - 1) * 3 / 4
        parts.append(
            pd.DataFrame({"text": table["ITEM"], "group": table["ENCODING"], "rating": ratings})
        )
    return pd.concat(parts).dropna()


def tmu_gfm():
    """The mean of grammar and fluency. Their scales end at 4 too, and 0 is hardly used."""
    table = pd.read_csv(DATA / "human/tmu-gfm/tmu-gfm-dataset.csv")
    return pd.DataFrame(
        {
            "text": table["output"],
            "group": table["source"],
            "rating": table[["ave_g", "ave_f"]].mean(axis=1).clip(lower=1),
            "grammar": table["ave_g"],
        }
    )


def mega_acceptability():
    """Rescaled from 1.5 to 6.5, since a mean of five ratings seldom reaches 1 or 7."""
    with zipfile.ZipFile(DATA / "human/mega-acceptability/mega-acceptability-v1.zip") as archive:
        table = pd.read_csv(
            archive.open("mega-acceptability-v1/mega-acceptability-v1.tsv"), sep="\t"
        )
    found = table.groupby("sentence").agg(group=("verb", "first"), rating=("response", "mean"))
    found["rating"] = (1 + (found["rating"] - 1.5) * 3 / 5).clip(1, 4)
    return found.dropna().rename_axis("text").reset_index()


def dais():
    """People only said which of two datives they prefer, so the ratings are made: a double object
    that they like as well as the other form gets 3.7, and one that nobody prefers 1.6."""
    table = pd.read_csv(DATA / "human/dais/generated_pairs_with_results.csv")
    table = table[~table["recipient_id"].str.startswith("long")]
    ratings = 1.6 + 2.1 * (table["BehavDOpreference"] / 50).clip(upper=1)
    both = [
        pd.DataFrame({"text": table["DOsentence"], "rating": ratings}),
        pd.DataFrame({"text": table["PDsentence"], "rating": 3.6})[::3],
    ]
    return pd.concat(both).assign(group=table["verb_id"].astype(str))


def nlg2017():
    """The median of three ratings of naturalness, rescaled from 1 to 6."""
    table = pd.read_csv(DATA / "human/nlg2017/emnlp_data_medians.csv")
    found = table.groupby("sys_ref").agg(group=("mr", "first"), rating=("naturalness", "mean"))
    found["rating"] = 1 + (found["rating"] - 1) * 3 / 5
    return found.rename_axis("text").reset_index()


def cola(part):
    """Like the two below, it has a ``label``, 0 or 1, in place of a rating."""
    names = ["source", "label", "mark", "text"]
    path = DATA / f"human/cola/{part}.tsv"
    return pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, names=names).drop(columns="mark")


def rucola(part):
    table = pd.read_csv(DATA / f"benchmarks/rucola/{part}_dev.csv")
    return pd.DataFrame({"text": table["sentence"], "label": table["acceptable"]})


def jcola(part):
    table = pd.read_csv(DATA / f"benchmarks/jcola/{part}_valid-v1.0.tsv", sep="\t")
    return pd.DataFrame({"text": table["sentence"], "label": table["label"]})
