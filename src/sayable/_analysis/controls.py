"""Is it the domain, or any cue? Each cue against another domain's, and each context against
another document's."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from sayable._analysis.adjusting import adjusted
from sayable._analysis.competence import incapable
from sayable._analysis.control_findings import control_findings
from sayable._analysis.design import shown_under
from sayable._analysis.labels import label_effects, label_limits
from sayable._analysis.leading import as_tested, leading_measure_of
from sayable._analysis.phrases import named, significant
from sayable._analysis.results import AnalysisResult, Limit
from sayable._core.measures import LOG_ODDS, OF_PAIRS, P_ACCEPTABLE, RATING
from sayable._core.ratings import Ratings
from sayable._core.stimuli import NO_DOMAIN
from sayable._core.wording import counted, listed
from sayable._stats.controls import paired_change
from sayable._stats.intervals import Estimate
from sayable._stats.panels import blocks

_KEYS = ["domain", "rater", "measure", "condition"]
_OWN = ["n", "delta", "ci_low", "ci_high", "p", "log_odds", "log_odds_low", "log_odds_high"]
_IN_DOMAINS = ["moved_least", "moved_most", "moved_far"]
_MEANS = ["mean_baseline", "mean_own", "mean_other"]


def cue_controls(ratings: Ratings) -> AnalysisResult | None:
    """In a study with people, their findings come first."""
    return None if ratings.humans else _controls(ratings)


def cue_controls_after_people(ratings: Ratings) -> AnalysisResult | None:
    return _controls(ratings) if ratings.humans else None


def _controls(ratings: Ratings) -> AnalysisResult | None:
    cells = list(_cells(ratings))
    limits = list(_uncontrolled(ratings, {(key["rater"], key["condition"]) for key, _ in cells}))
    if not cells:
        return AnalysisResult("Controls", limits=limits) if limits else None
    table, totals = _tested(ratings, cells)
    tested = _as_tested(ratings, cells, totals)
    labels = label_effects(ratings)
    tables = {"cue_controls": table, "any_cue": _any_cue(tested), "label_controls": labels}
    if len(ratings.domains) > 1:
        tables["overall_cue_controls"] = totals
    able = tested[~tested["rater"].isin(incapable(ratings))]
    return AnalysisResult(
        "Controls",
        tables,
        list(control_findings(ratings, able, table, labels)),
        limits=[*limits, *label_limits(ratings, labels), *_failures(ratings)],
        methods=list(_methods(ratings, table, labels)),
        introduction=(
            "A longer prompt can move a model whatever it says. So sentences were shown again with "
            "another domain’s cue, or another document’s context. Only the difference from that is "
            "an effect of the domain, or of the document."
        ),
        details={"tested": able},
    )


def _cells(ratings: Ratings) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
    """For each rater, measure and condition: the values of the items that have a control."""
    if ratings.controls is None:
        return
    for rater in ratings.models:
        for measure in ratings.measures(rater.name):
            own, other = (one.panel([(rater.name, measure)]) for one in (ratings, ratings.controls))
            # What the good sentence of a pair wins, the bad one loses.
            if measure in OF_PAIRS:
                own = own[own.index.isin([pair.good for pair in ratings.manifest.pairs], "item")]
            other = other.reindex(own.index)
            for condition in ratings.conditions:
                sides = {"baseline": own[ratings.baseline], "own": own[condition]}
                cell = pd.DataFrame(sides | {"other": other[condition]})
                if len(cell := cell.dropna(subset=["own", "other"])):
                    yield {"rater": rater.name, "measure": measure, "condition": condition}, cell


def _tested(
    ratings: Ratings, cells: list[tuple[dict[str, str], pd.DataFrame]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By domain, and over all. Either can lead to a claim, so a measure's tests are one family."""
    rows = [
        {**key, **domain, **_row(ratings, key, block), "total": False}
        for key, cell in cells
        for domain, block in blocks(cell, ["domain"])
    ]
    if several := len(ratings.domains) > 1:
        rows += [
            {**key, "domain": NO_DOMAIN, **_row(ratings, key, cell), "total": True}
            for key, cell in cells
        ]
    both = pd.DataFrame(rows, columns=[*_KEYS, *_OWN, *_MEANS, "total"])
    total = both.pop("total")
    both = adjusted(both, ["measure"])
    table = both[~total].sort_values(
        "domain", key=lambda names: names.map(ratings.domains.index), kind="stable"
    )
    return table.reset_index(drop=True), (both[total] if several else both).reset_index(drop=True)


def _row(ratings: Ratings, key: dict[str, str], cell: pd.DataFrame) -> dict[str, Any]:
    change = _change(ratings, key, cell["own"] - cell["other"])
    means = cell.groupby("domain", observed=True).mean().mean()
    row = {"n": len(cell), "delta": change.value, "ci_low": change.low, "ci_high": change.high}
    if key["measure"] == P_ACCEPTABLE:
        odds = as_tested(cell, P_ACCEPTABLE)
        change = paired_change(odds["own"] - odds["other"])
        row |= {"log_odds": change.value, "log_odds_low": change.low, "log_odds_high": change.high}
    return row | {"p": change.p} | dict(zip(_MEANS, means, strict=True))


def _change(ratings: Ratings, key: dict[str, str], changes: pd.Series) -> Estimate:
    binary = [one for rater in ratings.models for one in ratings.binary_series(rater)]
    return paired_change(changes, verdicts=(key["rater"], key["measure"]) in binary)


def _as_tested(
    ratings: Ratings, cells: list[tuple[dict[str, str], pd.DataFrame]], totals: pd.DataFrame
) -> pd.DataFrame:
    """Each rater's leading measure over all domains, on the scale of its test.

    ``delta`` is own less other, and ``moved`` is other less baseline. ``sd`` is that between items.
    """
    rows = []
    leading = {rater: leading_measure_of(ratings, rater) for rater in totals["rater"].unique()}
    rates = totals[totals["measure"] == RATING].set_index(["rater", "condition"])[_MEANS]
    for (key, cell), total in zip(cells, totals.itertuples(), strict=True):
        if key["measure"] != leading[key["rater"]]:
            continue
        values = as_tested(cell, key["measure"])
        own = _change(ratings, key, values["own"] - values["other"])
        row = {**key, "n": len(cell), "delta": own.value, "ci_low": own.low, "ci_high": own.high}
        row |= {"p_adjusted": total.p_adjusted, "sd": values["other"].std()}
        moves = (values["other"] - values["baseline"]).dropna()
        if key["condition"] != ratings.baseline and len(moves):
            moved = _change(ratings, key, moves)
            row |= {
                "moved": moved.value,
                "moved_low": moved.low,
                "moved_high": moved.high,
                "p": moved.p,
            }
            row |= _moves_in_domains(ratings, key, moves)
        rows.append(row)
    columns = [
        "n",
        "delta",
        "ci_low",
        "ci_high",
        "p_adjusted",
        "sd",
        "moved",
        "moved_low",
        "moved_high",
    ]
    table = pd.DataFrame(rows, columns=[*_KEYS[1:], *columns, *_IN_DOMAINS, "p"])
    table["moved_p"] = adjusted(table[["rater", "p"]], ["rater"])["p_adjusted"]
    return table.drop(columns="p").join(rates, on=["rater", "condition"])


def _moves_in_domains(ratings: Ratings, key: dict[str, str], moves: pd.Series) -> dict[str, float]:
    """The lowest, the highest and the mean size, since opposite moves cancel over all domains.

    A move that is not clear counts as none.
    """
    each = [_change(ratings, key, own) for _, own in moves.groupby("domain", observed=True)]
    table = pd.DataFrame([{**key, "move": one.value, "p": one.p} for one in each])
    clear = table["move"].where(significant(adjusted(table, ["rater"])), 0.0)
    return dict(zip(_IN_DOMAINS, (clear.min(), clear.max(), clear.abs().mean()), strict=True))


def _any_cue(tested: pd.DataFrame) -> pd.DataFrame:
    """What another's cue adds to the baseline."""
    names = {"moved": "delta", "moved_low": "ci_low", "moved_high": "ci_high"}
    names |= {"moved_p": "p_adjusted"}
    table = tested[[*_KEYS[1:], "n", *names]].rename(columns=names).dropna(subset="delta")
    return table.replace({"measure": {P_ACCEPTABLE: LOG_ODDS}})


def _uncontrolled(ratings: Ratings, controlled: set[tuple[str, str]]) -> Iterator[Limit]:
    # A judge without a scale compares sentences, and takes controls only on minimal pairs.
    readers = [
        r.name
        for r in ratings.models
        if r.kind == "probability" or (r.kind == "prompt" and (r.scale or ratings.manifest.pairs))
    ]
    lacking: dict[str, list[str]] = {}
    for condition in ratings.contrasts:
        shown = shown_under(ratings, condition)
        if shown is None or not (shown.cues or shown.context == "real"):
            continue
        asked = set(ratings.table.loc[ratings.table["condition"] == condition, "rater"].unique())
        if any(name in asked and (name, condition) not in controlled for name in readers):
            other = "any other cue" if shown.cues else "any other text"
            lacking.setdefault(other, []).append(named(condition))
    for other, conditions in lacking.items():
        yield Limit(
            f"There is no control for {listed(conditions)}, so a model’s change there may be what "
            f"{other} would bring.",
            warns=False,
        )


def _failures(ratings: Ratings) -> Iterator[Limit]:
    if ratings.controls is None:
        return
    for rater in ratings.models:
        own = ratings.controls.table[ratings.controls.table["rater"] == rater.name]
        own = own[own["measure"].isin(own["measure"].head(1))]
        if failed := own["value"].isna().sum():
            yield Limit(
                f"{rater.name} is missing {failed:,} of {counted(len(own), 'answer')} to the "
                "controls. Those sentences are left out of that comparison."
            )


def _methods(ratings: Ratings, table: pd.DataFrame, labels: pd.DataFrame) -> Iterator[str]:
    shown = [shown_under(ratings, name) for name in table["condition"].unique()]
    if any(one is None or one.cues for one in shown):
        yield "As a control, sentences were shown again with other domains’ cues, dealt evenly."
    if any(one is not None and not one.cues for one in shown):
        yield "As a control, sentences were shown again with as much text from another document."
    yield (
        "The paired differences from the controls were tested by t, on the log odds for a judge’s "
        "probabilities, and by McNemar’s test for verdicts. Over all domains, each counted "
        "equally. A measure’s tests were adjusted together by Benjamini and Hochberg’s method."
    )
    if len(labels):
        yield f"Up to {counted(labels['n'].max(), 'sentence')} were asked again with other labels."
