"""Two streams side by side give what one gives, and leave torch's threads as they were."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import sayable
from sayable._backends.runner import Query
from sayable._backends.transformers.attention import TrieAttention
from sayable._backends.transformers.lanes import side_by_side
from sayable._backends.transformers.trie import halves, lay_out
from tests.tiny_models import save_tiny_model

TEXTS = [
    f"{who} {did} the {what} before it was dark."
    for who, did, what in itertools.product(
        ["He", "She", "Nobody"], ["left", "saw", "has sold"], ["house", "old map", "the river"]
    )
]
tokens = st.lists(st.integers(0, 2), min_size=1, max_size=12).map(tuple)


@pytest.fixture
def two_threads():
    usual = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(usual)


@given(st.lists(st.builds(Query, tokens, st.just(((0,),))), min_size=1, max_size=30))
def test_parts_hold_every_query_once_and_none_is_empty(queries):
    parts = halves(queries, least=1) or [range(len(queries))]
    assert all(parts) and sorted(itertools.chain(*parts)) == list(range(len(queries)))


def test_parts_are_of_equal_work_and_a_long_shared_prefix_is_not_computed_twice():
    queries = [Query((n,) * (5 + n), ((0,),)) for n in range(60)]
    sizes = [len(lay_out([queries[n] for n in p]).tokens) for p in halves(queries, least=100)]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.1)
    assert halves(queries, least=10_000) is None
    behind = [Query((1,) * 2000 + query.prompt, query.continuations) for query in queries]
    assert halves(behind, least=100) is None


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_two_lanes_give_the_values_of_one(family, tmp_path, monkeypatch, two_threads):
    scorer = sayable.Scorer(save_tiny_model(tmp_path, family), device="cpu", batch_tokens=32)
    scorer(["It loads."])
    seen, usual = set(), TrieAttention.advance

    def advance(self, depths):
        seen.add((id(self), torch.get_num_threads()))
        usual(self, depths)

    monkeypatch.setattr(TrieAttention, "advance", advance)
    found = scorer(TEXTS)
    assert [threads for _, threads in seen] == [1, 1]
    torch.set_num_threads(1)
    pd.testing.assert_frame_equal(found, scorer(TEXTS), atol=1e-4)


def test_a_failing_lane_stops_the_other_and_the_threads_are_as_before(two_threads):
    def failing():
        yield 1
        raise RuntimeError("no memory")

    before = threading.active_count()
    with pytest.raises(RuntimeError, match="no memory"):
        list(side_by_side([failing(), itertools.count()]))
    assert threading.active_count() == before and torch.get_num_threads() == 2
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(torch.get_num_threads).result() == 2


def test_a_lane_waits_for_a_caller_who_stops(two_threads):
    lanes = [itertools.count(), itertools.count()]
    steps = side_by_side(lanes)
    next(steps)
    steps.close()
    assert sorted(map(next, lanes)) == [1, 2]
