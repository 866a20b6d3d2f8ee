"""Sentences that several sections say in the same way."""

from collections.abc import Iterator, Sequence

import pandas as pd

from sayable._report.data import ReportData
from sayable._report.wording import ALPHA, listed, p_value

_MOST_NAMED = 3


def in_domain(data: ReportData, domain: str) -> str:
    return f" in {domain}" if len(data.domains) > 1 else ""


def in_domains(data: ReportData, domains: Sequence[str], most: int = _MOST_NAMED) -> str:
    if len(domains) == len(data.domains):
        return "in every domain"
    return f"in {listed(domains, most)}" if len(domains) <= most else f"in {len(domains)} domains"


def significant_changes(data: ReportData, effects: pd.DataFrame, what: str) -> Iterator[str]:
    """For each condition, where it made a significant difference; or else that none did."""
    tested = effects.dropna(subset="p_adjusted")
    if len(tested) < 2 or not (tested["p_adjusted"] < ALPHA).any():
        yield from _overall(data, tested, what)
        return
    anywhere = " in any single domain" if len(data.domains) > 1 else ""
    for condition in data.contrasts:
        rows = tested[tested["condition"] == condition]
        significant = rows[rows["p_adjusted"] < ALPHA]
        rises, falls = significant[significant["delta"] > 0], significant[significant["delta"] < 0]
        moves = [
            f"{verb} significantly {_where(data, part, len(rows))}"
            for verb, part in (("rose", rises), ("fell", falls))
            if len(part)
        ]
        if len(rows):
            raters = listed(rows["rater"].unique())
            found = ", and ".join(moves) or f"showed no significant change for {raters}{anywhere}"
            yield f"From {data.baseline} to {condition}, {what} {found}."


def _where(data: ReportData, rows: pd.DataFrame, among: int) -> str:
    """Such as "for a (in lit and adv) and b (in 5 domains)", or a count where that is long."""
    domains = rows.groupby("rater", sort=False)["domain"].agg(list)
    if len(data.domains) == 1:
        return f"for {listed(domains.index)}"
    if len(domains) > _MOST_NAMED:
        return f"in {len(rows)} of {among} pairs of rater and domain"
    return "for " + listed(f"{rater} ({in_domains(data, own)})" for rater, own in domains.items())


def _overall(data: ReportData, tested: pd.DataFrame, what: str) -> Iterator[str]:
    caution = "That does not show that there is no effect."
    if len(tested) > 1:
        yield (
            f"None of the {len(tested):,} changes in {what} from {data.baseline}"
            f"{', tested domain by domain,' if len(data.domains) > 1 else ''} is significant at a "
            f"false discovery rate of 5%. {caution}"
        )
    for row in tested.itertuples() if len(tested) == 1 else ():
        p = "p < .001" if row.p < 0.001 else f"p = {p_value(row.p)}"
        start = f"From {data.baseline} to {row.condition}, the {what} of {row.rater}"
        start += in_domain(data, row.domain)
        if row.p < ALPHA:
            yield f"{start} {'rose' if row.delta > 0 else 'fell'} significantly ({p})."
        else:
            yield f"{start} showed no significant change ({p}). {caution}"
