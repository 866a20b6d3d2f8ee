"""What the controls allow to be said of each model, in plain words."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sayable._analysis.design import shown_under
from sayable._analysis.phrases import (
    in_domains,
    in_units,
    named,
    significant,
    tested_size,
    whole_percent,
)
from sayable._analysis.results import Finding
from sayable._core.measures import (
    ENSEMBLE,
    EXPECTED_RATING,
    OF_PAIRS,
    P_ACCEPTABLE,
    PREFERRED,
    RATING,
)
from sayable._core.ratings import Ratings
from sayable._core.stimuli import OTHER
from sayable._core.wording import ALPHA, digits_for, interval, listed, number, points

# Another's cue "does as much" if the interval keeps its own within this share of what it does.
_AS_MUCH = 1 / 3
# In standard deviations between sentences: Cohen's small effect.
_NEGLIGIBLE = 0.2
# Ratings that never differ have an interval of no width, which few sentences do not earn.
_FEWEST_RATINGS = 30
# Their scales end, and have no log odds to be tested on. An ensemble may be made of them.
_BOUNDED = (RATING, EXPECTED_RATING, ENSEMBLE, *OF_PAIRS)
# Stands for the raters' names, until those with the same claim are known.
_WHO = "\0"


@dataclass(frozen=True)
class _Words:
    source: str
    shown: str


_CUE, _CONTEXT = _Words("domain", "cue"), _Words("document", "context")


def control_findings(
    ratings: Ratings, tested: pd.DataFrame, by_domain: pd.DataFrame, labels: pd.DataFrame
) -> Iterator[Finding]:
    """``tested`` has a row for each rater and condition, over all domains."""
    turned = labels[labels["turns"] & labels["against"].str.endswith(OTHER)]
    turning = set(zip(turned["rater"], turned["condition"], strict=True))
    for words in (_CUE, _CONTEXT):
        own = tested.loc[[_words(ratings, name) == words for name in tested["condition"]]]
        claims: dict[str, list[pd.DataFrame]] = defaultdict(list)
        for _, rows in own.groupby("rater", sort=False):
            single = by_domain.merge(rows[["rater", "measure", "condition"]])
            several = words == _CUE and not _one_cue(ratings)
            outcomes = [
                _outcome(row, single[single["condition"] == row.condition], turning, several)
                for row in rows.itertuples()
            ]
            rows = rows.assign(outcome=outcomes)
            claims[_claim(ratings, rows, words) + _single(ratings, rows, single, words)].append(
                rows
            )
        for claim, parts in claims.items():
            rows = pd.concat(parts)
            numbers = [line for part in parts for line in _numbers(ratings, part, words)]
            said = claim.replace(_WHO, listed(rows["rater"].unique()))
            yield Finding(said, "cue_controls", numbers, rows, main=True)


def _words(ratings: Ratings, condition: str) -> _Words:
    shown = shown_under(ratings, condition)
    return _CONTEXT if shown and not shown.cues else _CUE


def _outcome(
    row: Any, domains: pd.DataFrame, turning: set[tuple[str, str]], several_cues: bool
) -> str:
    if significant(row):
        if (row.rater, row.condition) in turning:
            return "turns"
        if several_cues and row.measure in _BOUNDED and not _in_every_domain(row, domains):
            return "uneven"
        return "matters"
    constant = row.measure in (RATING, PREFERRED) and row.ci_low == row.ci_high
    if constant and row.n < _FEWEST_RATINGS:
        return "untold"
    reach = max(abs(row.ci_low), abs(row.ci_high))
    if row.moved_p < ALPHA and reach <= _AS_MUCH * abs(row.moved):
        return "any"
    least = _NEGLIGIBLE * row.sd
    # What is slight over all domains may be large in each, in opposite ways.
    if (significant(domains) & (tested_size(domains, "delta").abs() > least)).any():
        return "untold"
    if max(abs(row.moved_least), abs(row.moved_most)) > least:
        return "any" if reach <= _AS_MUCH * row.moved_far else "untold"
    if reach <= least and max(abs(row.moved_low), abs(row.moved_high)) <= least:
        return "nothing"
    return "untold"


def _in_every_domain(row: Any, domains: pd.DataFrame) -> bool:
    """A cue's pull on all sentences cancels in the total only if no domain is near the scale's end.

    But pulls alone never favour the domain whose cue pulls least. All tests must pass, so their p
    needs no adjustment.
    """
    agree = (domains["p"] < ALPHA) & (domains["delta"] * row.delta > 0)
    return len(domains) > 1 and bool(agree.all())


def _claim(ratings: Ratings, rows: pd.DataFrame, words: _Words) -> str:
    source, shown, baseline = words.source, words.shown, named(ratings.baseline)

    def where(part: pd.DataFrame) -> str:
        return "" if len(part) == len(rows) else f" under {listed(map(named, part['condition']))}"

    parts, said, subject = dict(list(rows.groupby("outcome"))), [], _subject(rows)
    if (part := parts.get("matters")) is not None:
        ways = (("better", part[part["delta"] > 0]), ("worse", part[part["delta"] < 0]))
        fares = " and ".join(way + where(own) for way, own in ways if len(own))
        if words == _CUE and _one_cue(ratings):
            said.append(
                f"For {_WHO}, {subject} fare {fares} with their cue than with other domains’. They "
                "all have that one cue, so it cannot be told whether this is its words or their "
                "domain: add another domain."
            )
        else:
            said.append(
                f"The {source} matters for {_WHO}: with their own {source}’s {shown}, {subject} "
                f"fare {fares} than with another’s."
            )
        if ((part["moved_p"] < ALPHA) & (part["moved"].abs() > part["delta"].abs())).all():
            if (part["moved"] * part["delta"] > 0).all():
                said.append(f"But most of the change from {baseline} comes with another’s too.")
            elif (part["moved"] * part["delta"] < 0).all():
                said.append(
                    f"The change from {baseline} goes the other way, and hides this: another "
                    f"{source}’s {shown} brings a larger one."
                )
    if (part := parts.get("uneven")) is not None:
        said.append(
            f"For {_WHO}{where(part)}, it cannot be told whether it is the domain or a cue’s "
            "words: near the end of a scale, a cue that moves all sentences alike can look like "
            "an effect of the domain. Own cues differ from others’, but not clearly in the same "
            "way in every domain."
        )
    if (part := parts.get("turns")) is not None:
        said.append(
            f"For {_WHO}, what a {source}’s own {shown} does{where(part)} cannot be told: it turns "
            "round with other labels."
        )
    if (part := parts.get("any")) is not None:
        turn = ", up in some domains and down in others" if _opposed(part).all() else ""
        said.append(
            f"Any {shown} does as much for {_WHO}{where(part)}: another {source}’s moves it from "
            f"{baseline} about as far as the sentence’s own{turn}."
        )
    if (part := parts.get("nothing")) is not None:
        said.append(
            f"No {shown} moves {_WHO} to speak of{where(part)}: neither the sentence’s own nor "
            f"another {source}’s."
        )
    if (part := parts.get("untold")) is not None:
        said.append(
            f"For {_WHO}{where(part)}, it cannot be told at this size whether a {source}’s own "
            f"{shown} does more than another’s."
        )
    return " ".join(said)


def _subject(rows: pd.DataFrame) -> str:
    return "the pairs’ good sentences" if rows["measure"].isin(OF_PAIRS).any() else "sentences"


def _opposed(rows: Any) -> Any:
    return (rows.moved_least < 0) & (rows.moved_most > 0)


def _one_cue(ratings: Ratings) -> bool:
    """Then no other domain cancels what the cue would do to any sentence."""
    texts = {
        tuple(text for key, text in own.items() if key != "name")
        for own in ratings.manifest.domains.values()
    }
    return len(texts or ratings.domains) == 1


def _single(ratings: Ratings, rows: pd.DataFrame, by_domain: pd.DataFrame, words: _Words) -> str:
    """Domains can differ from their controls in opposite ways, which cancel over all of them."""
    clear = by_domain[significant(by_domain)]
    if len(ratings.domains) == 1 or clear.empty:
        return ""
    size = tested_size(clear, "delta")
    ways = {"better": clear[size > 0], "worse": clear[size < 0]}
    ways = {way: part for way, part in ways.items() if len(part)}
    if len(ways) == 1 and (rows["outcome"] == "matters").any():
        return ""
    places = " and ".join(
        f"{way} {in_domains(ratings, list(part['domain'].unique()))}" for way, part in ways.items()
    )
    said = f" That is on average: in single domains, {_subject(rows)} fare {places} with their own."
    if words == _CUE and len(ways) == 2:
        said += " A cue that moves all sentences alike would do that too."
    return said


def _numbers(ratings: Ratings, rows: pd.DataFrame, words: _Words) -> Iterator[str]:
    moves = rows.assign(ci_low=rows["moved_low"], ci_high=rows["moved_high"], delta=rows["moved"])
    digits = digits_for([*rows.itertuples(), *moves.dropna(subset="delta").itertuples()], "delta")
    binary = {rater.name for rater in ratings.models if ratings.binary_series(rater)}
    for row in rows.itertuples():
        in_points = row.rater in binary and row.measure == RATING

        def show(value: float, in_points: bool = in_points) -> str:
            return points(value) if in_points else number(value, digits, signed=True)

        unit = "in points" if in_points else in_units(ratings, row)
        unit = "in log odds" if row.measure == P_ACCEPTABLE else unit
        where = f" under {named(row.condition)}" if len(ratings.contrasts) > 1 else ""
        text = (
            f"{row.rater}{where}, {unit}: own {words.shown} minus another {words.source}’s "
            f"{show(row.delta)} {interval(row.ci_low, row.ci_high, show)}"
        )
        text += ", not significant" if row.p_adjusted >= ALPHA else ""
        if pd.notna(row.moved):
            text += (
                f"; that other {words.shown} minus {named(ratings.baseline)} {show(row.moved)} "
                f"{interval(row.moved_low, row.moved_high, show)}"
            )
            text += ", not significant" if row.moved_p >= ALPHA else ""
        if _opposed(row):
            text += (
                f", but from {show(row.moved_least)} to {show(row.moved_most)} in single domains"
            )
        if row.rater in binary and pd.notna(row.mean_own):
            text += (
                f"; {whole_percent(row.mean_own)} accepted with its own, "
                f"{whole_percent(row.mean_other)} with another’s"
            )
        yield text
