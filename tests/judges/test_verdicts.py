import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, roc_curve

from sayable._core.backend import Result
from sayable._core.prompts import Prompt
from sayable._core.stimuli import Scale
from sayable._judges.threshold import best_threshold
from sayable._judges.verdicts import verdict

BINARY = Prompt("binary", "{sentence}")


def read_out(*chances, **more):
    return Result("ok", {"logprobs": [math.log(chance) for chance in chances], **more})


def test_binary_read_out():
    found = verdict(read_out(0.1, 0.3), BINARY)
    assert found.rating == 1
    assert found.measures == pytest.approx({"p_acceptable": 0.75, "label_share": 0.4})
    assert verdict(read_out(0.1, 0.3), BINARY, threshold=0.8).rating == 0


def test_a_scale_gives_the_likeliest_rating_and_the_expected_one():
    prompt = Prompt("three", "{sentence}", scale=Scale(1, 3), labels=("1", "2", "3"))
    found = verdict(read_out(0.25, 0.1, 0.15), prompt)
    assert found.rating == 1
    assert found.measures["expected_rating"] == pytest.approx(0.5 + 0.4 + 0.9)
    assert found.measures["p_acceptable"] == pytest.approx(0.3 + 0.2 / 2)


def test_a_written_reply_decides_and_an_unreadable_one_is_never_a_zero():
    assert verdict(read_out(0.1, 0.9, text="0"), BINARY).rating == 0
    found = verdict(read_out(0.1, 0.9, text="It depends."), BINARY)
    assert (found.status, found.rating) == ("unparsed", None)
    assert found.measures["p_acceptable"] == pytest.approx(0.9)


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=2, max_size=20))
def test_the_threshold_is_the_best_point_of_the_roc_curve(rows):
    p, labels = np.array([p / 10 for p, _ in rows]), np.array([label for _, label in rows])
    assume(len(set(p)) > 1 and len(set(labels)) > 1)
    threshold, accuracy = best_threshold(p, labels)
    false, true, _ = roc_curve(labels, p, drop_intermediate=False)
    assert accuracy == pytest.approx(((true + 1 - false) / 2)[1:-1].max())
    assert accuracy == pytest.approx(balanced_accuracy_score(labels, p >= threshold))
