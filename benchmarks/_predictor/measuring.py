"""A predictor's figures, through `sayable.predict`, on rows that had no part in its training."""

import numpy as np
from _harness import verdict
from sklearn.metrics import matthews_corrcoef, roc_auc_score

from _predictor.splits import SEED, check_set
from sayable._raters.predictor.validation import pearson

TARGETS = {
    "fast": {"bll2018": 0.83},
    "best": {"bll2018": 0.86, "tmu-gfm": 0.75, "cola-in": 0.68},
    "multilingual": {"dewiki": 0.82},
}


def show(name, rows, found):
    """Prints the set's figures, and gives the first."""
    rated = (found["status"] == "ok").to_numpy()
    rows, found = rows[rated], found[rated]
    ours, people = found["acceptability"].to_numpy(), 1 + 3 * rows["target"].to_numpy()
    if rows["labelled"].all():
        value = matthews_corrcoef(rows["target"], ours > 2.5)
        figures = f"Matthews {value:.3f}, AUC {roc_auc_score(rows['target'], ours):.3f}"
    else:
        value, low, high = pearson(ours, people, rows["group"].to_numpy(), seed=SEED)
        covered = (found["low"] <= people) & (people <= found["high"])
        figures = (
            f"r {value:.3f} [{low:.3f}, {high:.3f}], bias {np.mean(ours - people):+.2f}, covers "
            f"{covered.mean():.1%}, width {(found['high'] - found['low']).mean():.2f}"
        )
    print(f"{name} (n = {len(rows)}, {(~rated).sum()} refused): {figures}", flush=True)
    return value


def development(table, predict):
    """The figures by which to choose between two ways of training."""
    for name in ("smog", "tmu-gfm", "cola", "adger"):
        rows = table[(table["set"] == name) & (table["split"] == "development")]
        show(f"development, {name}", rows, predict(rows[["text"]]))


def rated_sets(level, table, languages, predict):
    """``languages`` has the language of each set to measure."""
    for name, language in languages.items():
        rows = table[(table["set"] == name) & (table["split"] == "test")]
        found = predict(rows[["text"]], language=language)
        value = show(name, rows, found)
        if target := TARGETS[level].get(name):
            verdict(name, value, at_least=target)
        if name == "bll2018":
            shown = rows.assign(target=(rows["rating_in_context"] - 1) / 3)
            show("bll2018 in context", shown, predict(rows[["text", "before", "after"]]))
            # nlg2017 has only such ratings. This shows what that alone does to coverage.
            shown = rows.assign(target=(rows["median_of_three"] - 1) / 3)
            show("bll2018, medians of three", shown, found)


def checks(predict):
    table = check_set()
    table["ours"] = predict(table[["text", "before"]])["acceptability"]
    paired = table["source"] != ""
    table.loc[paired, "of_source"] = predict(table["source"][paired])["acceptability"]
    kinds = dict(list(table.groupby("kind")))
    for genre, rows in kinds["good"].groupby("genre"):
        verdict(f"good, {genre}: 3.3 or more", (rows["ours"] >= 3.3).mean(), at_least=0.95)
    # A refusal is as good as a low rating.
    for kind in ("junk", "foreign", "loop"):
        ours = kinds[kind]["ours"]
        verdict(f"{kind}: 2.0 or less", (ours.fillna(1) <= 2).mean(), at_least=0.95)
        print(f"  {ours.isna().sum()} of {len(ours)} refused")
    verdict(
        "loops that beat their source", kinds["loop"].eval("ours >= of_source").sum(), at_most=0
    )
    verdict("highest scramble in context", kinds["scramble"]["ours"].max(), at_most=2.2)
    print(f"errors below their source: {kinds['error'].eval('ours < of_source').mean():.0%}")
