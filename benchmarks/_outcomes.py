"""Whether a paper's finding holds in our figures, by one rule for both papers."""

import math
from dataclasses import dataclass

from _harness import markdown

HOLDS, FAILS, UNTOLD = "holds", "does not hold", "cannot be told"


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def has_width(self):
        """Where every draw is the same, the bootstrap knows nothing of the uncertainty."""
        return self.high - self.low > 1e-9


@dataclass(frozen=True)
class Finding:
    """It says that ``figure`` lies above ``line``, or below it if ``sign`` is -1."""

    claim: str
    figure: str
    paper: float | None = None
    line: float = 0
    sign: int = 1
    form: str = "+.1f"

    def outcome(self, found):
        """It fails only where the interval rules out the paper's figure, or its direction."""
        if not found.has_width:
            return UNTOLD
        near, far = sorted(self.sign * (end - self.line) for end in (found.low, found.high))
        if near > 0:
            return HOLDS
        claimed = 0 if self.paper is None else self.sign * (self.paper - self.line)
        return FAILS if far < claimed else UNTOLD

    def number(self, value):
        return f"{value:{self.form}}".replace("-", "−")

    def cell(self, found):
        """Our figure, its interval and the outcome."""
        value, low, high = map(self.number, (found.value, found.low, found.high))
        interval = f" [{low}, {high}]" if found.has_width else ""
        shown = "undefined" if math.isnan(found.value) else value + interval
        return f"{shown}: {self.outcome(found)}"


def print_findings(columns):
    """``columns`` gives, under each heading, an estimate for each finding that was tested."""
    rows = []
    for finding in dict.fromkeys(finding for found in columns.values() for finding in found):
        theirs = "" if finding.paper is None else finding.number(finding.paper)
        ours = [finding.cell(f[finding]) if finding in f else "not run" for f in columns.values()]
        rows.append([finding.claim, finding.figure, theirs, *ours])
    markdown(["the paper finds", "figure", "paper", *columns], rows)
