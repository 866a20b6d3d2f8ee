"""Sentences that several sections say in the same way."""

from collections.abc import Iterator

import pandas as pd

from sayable._report.data import ReportData
from sayable._report.wording import ALPHA, counted, p_value


def in_domain(data: ReportData, domain: str) -> str:
    return f" in {domain}" if len(data.domains) > 1 else ""


def significant_changes(effects: pd.DataFrame, baseline: str, what: str) -> Iterator[str]:
    """How many of one family's tests are significant, and in which direction."""
    tested = effects.dropna(subset="p_adjusted")
    significant = tested.loc[tested["p_adjusted"] < ALPHA, "delta"]
    caution = "" if len(significant) else " That does not show that there is no effect."
    if len(tested) == 1:
        p = p_value(tested["p"].item())
        yield (
            f"The change in {what} from {baseline} is {'' if len(significant) else 'not '}"
            f"significant (p {'< .001' if p == '<.001' else f'= {p}'}).{caution}"
        )
    elif len(tested):
        rises, falls = (significant > 0).sum(), (significant < 0).sum()
        found = f"{counted(rises, 'rise')} and {counted(falls, 'fall')} are"
        yield (
            f"Of {len(tested):,} comparisons of {what} with {baseline}, "
            f"{found if len(significant) else 'none is'} significant at a false discovery rate "
            f"of 5%.{caution}"
        )
