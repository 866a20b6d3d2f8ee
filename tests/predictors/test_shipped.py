"""The predictors in the package. Only `fast` is run, on model-written sentences: the others are
the same code over larger downloads."""

import io

import numpy as np
import pandas as pd
import pytest

import sayable
from sayable._raters.predictor import levels
from sayable._raters.predictor.intervals import with_intervals
from tests.docs.pages import ROOT

GRADED = [
    "The committee approved the plan after a short debate.",
    "The committee approved plan after of a short debate.",
    "Committee the after approved debate of short plan a to.",
]
PAIRS = [
    ("The boys near the door are laughing.", "The boys near the door is laughing."),
    ("Who do you think that Anna invited?", "Who do you think that invited Anna him?"),
    ("Lucy put the keys on the shelf.", "Lucy put on the shelf."),
]


def test_the_levels_are_fine_tuned_and_small():
    for name in ("fast", "best", "multilingual"):
        assert levels.read_level(levels.DATA / name).tuning.tensors
    assert sum(path.stat().st_size for path in levels.DATA.iterdir()) < 20_000_000


@pytest.mark.parametrize("name", ["fast", "best", "multilingual"])
def test_in_context_people_may_rate_a_bad_sentence_lower_than_predicted(name):
    """The one study in context had raters who drew every mean to the middle. Others do not."""
    bands = levels.read_level(levels.DATA / name).in_context.bands
    expected, low, _ = 1 + 3 * with_intervals(np.linspace(0.2, 0.6, 5), bands).T
    assert (low < expected - 0.5).all()


@pytest.mark.slow
def test_fast_orders_sentences_as_people_would(cli):
    texts = [*GRADED, *(text for pair in PAIRS for text in pair)]
    result = cli("predict", "-", "--level", "fast", stdin="\n".join(["text", *texts]))
    found = pd.read_csv(io.StringIO(result.stdout))
    assert list(found) == ["text", "acceptability", "low", "high", "status"]
    good, odd, bad, *pairs = found["acceptability"]
    assert 1 < bad < 2 and bad < odd < good - 0.5 and 3.1 < good < 4
    assert all(one > other + 0.5 for one, other in zip(pairs[::2], pairs[1::2], strict=True))
    assert found.eval("1 <= low < acceptability < high <= 4").all()
    assert (
        "predictor:fast@" in result.stderr and "|FacebookAI/roberta-base@e2da8e2f" in result.stderr
    )


@pytest.mark.slow
def test_context_lifts_a_bad_sentence_towards_a_good_one():
    """As Bernardy, Lappin and Lau found."""
    rows = pd.DataFrame({"text": GRADED[::2] * 2, "before": ["", "", *["The council met."] * 2]})
    good, bad, good_after, bad_after = sayable.predict(rows, level="fast")["acceptability"]
    assert bad + 0.1 < bad_after < good_after and good_after - bad_after < 0.9 * (good - bad)
    assert bad_after <= 2.2


@pytest.mark.slow
def test_plain_text_is_near_the_top_and_junk_near_the_bottom_or_refused():
    cases = pd.read_csv(ROOT / "benchmarks/_predictor/sanity.tsv", sep="\t", keep_default_na=False)
    found = sayable.predict(cases[["text"]], level="fast", reading={"marks": False})
    ours = found["acceptability"].fillna(1).set_axis(cases["kind"])
    assert ours[["good", "headline", "slogan"]].min() >= 3.3
    assert ours["agree"].max() < 3 and ours["repeat"].max() < 2.5
    assert ours["odd"].max() < 2
