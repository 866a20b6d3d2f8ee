"""Which system writes best: an experiment whose one factor is ``system``, and whose groups are the
inputs that every system was given."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sayable._analysis.adjusting import adjusted
from sayable._analysis.models import model_table, table_limits, table_methods, without_models
from sayable._analysis.phrases import MOST_NAMED, significant, unit
from sayable._analysis.results import AnalysisResult, Finding, Limit
from sayable._core.manifest import SYSTEM, RaterInfo
from sayable._core.measures import EXPECTED_RATING, RATING, described, main_measure
from sayable._core.ratings import ORIGINAL, PANEL_LEVELS, Ratings
from sayable._core.stimuli import NO_DOMAIN
from sayable._core.wording import counted, digits_for, estimate, listed
from sayable._stats.means import mean_effects, means

FEWEST_INPUTS = 2

_WORST_SHOWN = 5
_RANKING = ["rater", "measure", "rank", SYSTEM, "n", "mean", "ci_low", "ci_high"]
_DIFFERENCES = ["rater", "measure", SYSTEM, "other", "n", "delta", "ci_low", "ci_high", "p"]
_OUTPUTS = ["rater", SYSTEM, "input", "value", "failed", "text"]
_SCOPE = Limit(
    "The ranking is of how acceptable the outputs are as language, and not of whether they are "
    "true or fit their inputs.",
    warns=False,
)


@dataclass(frozen=True)
class _Rated:
    """A rater's ``answers``, with the system as the condition. ``cells`` has their means, with a
    column for each system, the best first, and a row for each input that all systems have."""

    rater: RaterInfo
    measure: str
    answers: pd.DataFrame
    cells: pd.DataFrame

    @property
    def panel(self) -> pd.DataFrame:
        index = [(NO_DOMAIN, self.rater.name, self.measure, one, one) for one in self.cells.index]
        return self.cells.set_axis(pd.MultiIndex.from_tuples(index, names=PANEL_LEVELS))

    @property
    def people(self) -> dict[tuple[str, str], pd.DataFrame]:
        # A model's repeats are not a sample of people.
        if self.rater.kind != "human":
            return {}
        return {(self.rater.name, self.measure): self.answers.assign(item=self.answers["group"])}


def system_ranking(ratings: Ratings) -> AnalysisResult | None:
    if not ratings.manifest.systems:
        return None
    every = [_rated(ratings, rater) for rater in ratings.raters if ratings.measures(rater.name)]
    limits = [limit for one in every for limit in _limits(ratings, one)]
    if not (ranked := [one for one in every if len(one.cells) >= FEWEST_INPUTS]):
        return AnalysisResult("Systems", limits=limits)
    fitted = {
        "ranking": pd.concat(map(_means, ranked), ignore_index=True),
        "system_differences": pd.concat(
            [part for one in ranked for part in _differences(one)], ignore_index=True
        ),
    }
    models, plain = model_table(fitted), without_models(fitted)
    differences = plain["system_differences"].rename(columns={"condition": SYSTEM})
    differences = adjusted(differences[_DIFFERENCES], ["rater"])
    differences["significant"] = significant(differences)
    outputs = pd.concat([_outputs(ratings, one) for one in ranked], ignore_index=True)
    ranking = _ranking(plain["ranking"], differences, outputs)
    return AnalysisResult(
        "Systems",
        {
            "ranking": ranking,
            "system_differences": differences,
            "worst_outputs": outputs.groupby(["rater", SYSTEM]).head(_WORST_SHOWN),
            "outputs": outputs,
            "system_models": models,
        },
        introduction=(
            "Systems are compared input by input, so two can differ although the intervals of "
            "their means overlap."
        ),
        findings=[_finding(rows, differences) for _, rows in ranking.groupby("rater", sort=False)],
        limits=[*limits, *table_limits("The systems’ means and differences", fitted), _SCOPE],
        methods=list(_methods(fitted)),
    )


def _rated(ratings: Ratings, rater: RaterInfo) -> _Rated:
    """Left out, a failure to write anything would raise a system's mean. So it gets the worst."""
    measure, rows = main_measure(ratings.measures(rater.name)), ratings.table
    systems = {item: levels[0] for item, levels in ratings.manifest.levels.items()}
    rows = rows[(rows["rater"] == rater.name) & (rows["variant"] == ORIGINAL)]
    rows = rows[(rows["condition"] == ratings.baseline) & (rows["measure"] == measure)]
    rows = rows.astype({"item": str, "group": str})
    # A judge may decline a good text. A predictor refuses only what is not prose.
    empty = rows["item"].map(ratings.manifest.texts) == ""
    failed = (rows["status"] == "refused") & (empty | (rater.kind == "predictor"))
    # Where no system wrote prose, the input is likely to ask for code or another language.
    failed &= ~failed.groupby(rows["group"]).transform("all")
    answers = rows.assign(
        condition=rows["item"].map(systems),
        value=rows["value"].mask(failed, _worst(rater, measure, rows["value"])),
        failed=failed,
    ).dropna(subset=["condition", "value"])
    by_output = answers.groupby(["group", "condition", "item"], sort=False)["value"].mean()
    cells = by_output.groupby(["group", "condition"], sort=False).mean().unstack()
    cells = cells.reindex(columns=list(ratings.manifest.systems)).dropna()
    order = cells.mean().sort_values(ascending=False, kind="stable").index
    return _Rated(rater, measure, answers, cells[order])


def _worst(rater: RaterInfo, measure: str, values: pd.Series) -> float:
    if rater.ends:
        return rater.ends[0]
    if rater.scale and measure in (RATING, EXPECTED_RATING):
        return rater.scale.low
    limits = described(measure).limits
    return limits[0] if limits else float(values.min())


def _means(rated: _Rated) -> pd.DataFrame:
    """The true mean lies on the scale, so an interval loses nothing by ending there."""
    table, (low, high) = means(rated.panel, rated.people), rated.rater.ends or (None, None)
    table[["ci_low", "ci_high"]] = table[["ci_low", "ci_high"]].clip(low, high)
    return table


def _differences(rated: _Rated) -> Iterator[pd.DataFrame]:
    """Each system less each that ranks below it."""
    panel, people = rated.panel, rated.people
    for place, other in enumerate(panel.columns[1:], start=2):
        yield mean_effects(panel.iloc[:, :place], other, people).assign(other=other)


def _outputs(ratings: Ratings, rated: _Rated) -> pd.DataFrame:
    """System by system, the worst first."""
    found = rated.answers.groupby("item", sort=False).agg(
        system=("condition", "first"),
        input=("group", "first"),
        value=("value", "mean"),
        failed=("failed", "any"),
    )
    found = found.assign(rater=rated.rater.name, text=ratings.items["text"])
    found["place"] = rated.cells.columns.get_indexer(pd.Index(found[SYSTEM]))
    return found.sort_values(["place", "value"])[_OUTPUTS]


def _ranking(
    levels: pd.DataFrame, differences: pd.DataFrame, outputs: pd.DataFrame
) -> pd.DataFrame:
    """A system's rank lies below all that clearly beat it, and above all that it clearly beats."""
    table = levels.rename(columns={"condition": SYSTEM})
    by_rater, clear = table.groupby("rater")["mean"], differences[differences["significant"]]
    table["rank"] = by_rater.rank(method="min", ascending=False).astype(int)
    keys = pd.MultiIndex.from_frame(table[["rater", SYSTEM]])

    def count(rows: pd.DataFrame, column: str) -> pd.Series:
        found = rows.groupby(["rater", column]).size().reindex(keys, fill_value=0)
        return found.set_axis(table.index)

    return table[_RANKING].assign(
        best_rank=1 + count(clear, "other"),
        worst_rank=by_rater.transform("size") - count(clear, SYSTEM),
        failed=count(outputs[outputs["failed"]], SYSTEM),
    )


def _finding(rows: pd.DataFrame, differences: pd.DataFrame) -> Finding:
    top = rows.iloc[0]
    own = differences[differences["rater"] == top["rater"]]
    rivals = own[(own[SYSTEM] == top[SYSTEM]) & ~own["significant"]]["other"]
    clear, by = own[own["significant"]], f"By the ratings of “{top['rater']}”"
    if clear.empty:
        claim = f"{by}, no system clearly differs from another."
    elif rivals.empty:
        claim = f"{by}, {top[SYSTEM]} writes best, clearly ahead of every other."
    else:
        claim = (
            f"{by}, {top[SYSTEM]} has the highest mean, but is not clearly ahead of "
            f"{listed(rivals)}."
        )
    claim += f" Of {counted(len(own), 'difference')} between two systems, "
    claim += f"{len(clear)} {'is' if len(clear) == 1 else 'are'} clear"
    if len(rivals) and 0 < len(clear) <= MOST_NAMED:
        claim += ": " + listed(f"{row.system} over {row.other}" for row in clear.itertuples())
    claim += "."
    digits = digits_for(rows.itertuples(), "mean")
    numbers = [
        f"{row.system}, in {unit(row)}: {estimate(row, 'mean', digits=digits)}; "
        f"{'rank' if row.best_rank == row.worst_rank else 'could rank'} {ranks(row)}"
        for row in rows.itertuples()
    ]
    return Finding(claim, "ranking", numbers, rows, main=True)


def ranks(row: Any) -> str:
    """Those that the tests leave open."""
    if row.best_rank == row.worst_rank:
        return str(row.best_rank)
    return f"{row.best_rank} to {row.worst_rank}"


def _limits(ratings: Ratings, rated: _Rated) -> Iterator[Limit]:
    name, inputs = rated.rater.name, ratings.items["group"][~ratings.fillers].nunique()
    if lacking := inputs - len(rated.cells):
        outcome = "are left out for all" if len(rated.cells) >= FEWEST_INPUTS else "leave too few"
        yield Limit(
            f"{name}: inputs that lack a rated output of some system ({lacking:,} of {inputs:,}) "
            f"{outcome}, since systems are ranked on the same inputs.",
            name,
        )
    if failed := rated.answers.loc[rated.answers["failed"], "item"].nunique():
        yield Limit(
            f"{name}: the worst value stands for {counted(failed, 'output')} without prose.",
            name,
        )
    if rated.rater.kind == "probability":
        yield Limit(
            f"{name} finds repeated text probable, so a system that loops can rank high.", name
        )


def _methods(fitted: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    yield (
        "Systems were ranked by their mean over the inputs that all had, and each two were "
        "compared by their differences on those inputs, with 95% t intervals. Each rater’s tests "
        "were adjusted by Benjamini and Hochberg’s method."
    )
    subjects = {"ranking": "The systems’ means", "system_differences": "The systems’ differences"}
    yield from table_methods(subjects, fitted)
