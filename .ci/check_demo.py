"""Fails unless the demo's folder holds a report by two judges whose verdicts vary."""

import sys
from pathlib import Path

import pandas as pd

folder = Path(sys.argv[1])
verdicts = pd.read_csv(folder / "ratings.csv").query("measure == 'rating'")
accepted = verdicts.groupby("rater")["value"].mean()
assert (verdicts["status"] == "ok").all() and verdicts["domain"].nunique() == 8
assert len(accepted) == 2 and accepted.between(0.05, 0.95).all(), accepted
assert (folder / "report.html").stat().st_size > 0
