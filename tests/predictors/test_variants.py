"""Telling a sentence's variants by their wording, where the file has no groups."""

import itertools
from random import Random

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from wordfreq import top_n_list

import sayable
from sayable._raters.predictor.variants import _likeness, variant_groups


def versions(sources, each, seed=0):
    """A source's versions differ in one word, and share a rating that is pure noise."""
    random, words, rows = Random(seed), [w for w in top_n_list("en", 3000) if w.isalpha()], []
    for source in range(sources):
        sentence, rating = random.sample(words, 10), random.uniform(1, 4)
        for _ in range(each):
            changed = list(sentence)
            changed[random.randrange(10)] = random.choice(words)
            rows.append((f"The {' '.join(changed)}.", source, rating))
    return pd.DataFrame(rows, columns=["text", "source", "rating"]).sample(frac=1, random_state=0)


def test_likeness_is_scikit_learns_cosine():
    texts = versions(150, 4)["text"].tolist()
    weighting = TfidfVectorizer(analyzer="char", ngram_range=(4, 4), binary=True)
    vectors = weighting.fit_transform([f" {text} " for text in texts])
    cosines = (vectors @ vectors.T).toarray()
    np.testing.assert_allclose(_likeness(texts).toarray(), cosines * (cosines >= 0.4))


@pytest.mark.parametrize(("sources", "each"), [(1, 1), (60, 1), (40, 2), (12, 5), (3, 30)])
def test_versions_of_a_sentence_are_one_group(sources, each):
    table = versions(sources, each, seed=sources)
    found = variant_groups(table["text"].tolist())
    assert (pd.factorize(found)[0] == pd.factorize(table["source"])[0]).all()


def test_a_template_does_not_chain_all_its_sentences_into_one_group():
    parts = ["dog", "teacher", "farmer", "child"], ["saw", "liked", "found"], ["ball", "house"] * 2
    places = ["today", "at noon", "last spring", "by mistake", "in the rain"]
    texts = {f"The {a} {b} the {c} {d}." for a, b, c, d in itertools.product(*parts, places)}
    assert np.bincount(variant_groups(sorted(texts))).max() <= len(texts) / 10


@pytest.mark.usefixtures("tiny_levels")
def test_ratings_of_pure_noise_are_not_predicted_for_want_of_a_group_column(tmp_path):
    table, options = versions(40, 8), {"rating": "rating", "out": tmp_path / "p.json"}
    found = sayable.fit(table.drop(columns="source"), **options)
    pd.testing.assert_frame_equal(found, sayable.fit(table, group="source", **options))
    apart = sayable.fit(table.assign(group=range(len(table))), **options)
    assert found["pearson"].item() < 0.2 < 0.5 < apart["pearson"].item()


@pytest.mark.usefixtures("tiny_levels")
def test_variants_of_a_few_sentences_are_refused(tmp_path):
    with pytest.raises(sayable.InputError, match=r"variants of 6 sentences.*--group"):
        sayable.fit(versions(6, 10), rating="rating", out=tmp_path / "p.json")
