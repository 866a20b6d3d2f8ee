"""The distinct sentences of a user's file, with their groups and mean ratings, for `fit`."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sayable._api.standalone import materials
from sayable._core.errors import InputError
from sayable._core.wording import counted
from sayable._io.items import ItemSet
from sayable._raters.people.listed import listed_answers
from sayable._raters.people.settings import HumanSpec
from sayable._raters.predictor.predictor import Predictor, has_context, sentence_hash
from sayable._raters.predictor.rater import fitted_rows
from sayable._raters.predictor.variants import variant_groups
from sayable._raters.scorer.passages import Passage
from sayable._stats.folds import FOLDS
from sayable._study.design import resolve_design

_log = logging.getLogger(__name__)

_LEAST_GROUPS = 30
_CONDITIONS = ["none", "context"]


def rated_sentences(item_set: ItemSet, spec: HumanSpec, *, grouped: bool) -> pd.DataFrame:
    """``passage``, ``group``, and the mean rating under each condition as a share of the scale.

    ``variants`` joins the sentences that must share a fold. It is ``group`` if the file has one.
    """
    in_context = "context" in (spec.columns or {})
    passages = {
        i.id: Passage(i.text, before=i.before, after=i.after) if in_context else Passage(i.text)
        for i in item_set.items
        if any(map(str.isalpha, i.text))
    }
    answers = _answers(item_set, spec)
    answers = answers.assign(passage=answers["item"].map(passages)).dropna(subset="passage")
    if unused := len(item_set.items) - answers["item"].nunique():
        _log.warning("Rows without a sentence or a rating are left out: %d.", unused)
    bare = (answers["condition"] == "context") & ~answers["passage"].map(has_context).astype(bool)
    if count := answers.loc[bare, "item"].nunique():
        _log.warning("Ratings in context are left out where a row has no context: %d.", count)
    answers = answers[~bare]
    codes, distinct = pd.factorize(answers["passage"])
    if repeats := answers["item"].nunique() - len(distinct):
        _log.warning("Rows that repeat a sentence have their ratings pooled with it: %d.", repeats)
    low, high = spec.scale
    means = answers.groupby([codes, "condition"])["value"].mean().unstack()
    shares = (means.reindex(columns=_CONDITIONS).astype(float) - low) / (high - low)
    groups = pd.Series(_groups(item_set, answers)).groupby(codes).first()
    rated = shares.assign(passage=list(distinct), group=groups, variants=groups)
    if not grouped and len(rated):
        alike = variant_groups([passage.text for passage in distinct])
        rated["variants"] = _joined(groups.to_numpy(), alike)
    return rated


def unseen_by(predictor: Predictor, rated: pd.DataFrame, item_set: ItemSet) -> pd.DataFrame:
    """Without the groups of the sentences that it was trained on. It errs less on those than on
    new ones, so a fit would trust it too far, and its accuracy and intervals would flatter it."""
    known = np.array(predictor.provenance.fitted(one.text for one in rated["passage"]))
    seen = rated["variants"].isin(rated["variants"][known])
    if seen.any():
        _log.warning(
            "Our predictor was trained on %s. With the rest of their groups they are left out of "
            "the fit: %s in all.",
            fitted_rows(predictor, item_set, item_set.items),
            counted(int(seen.sum()), "sentence"),
        )
    return rated[~seen].reset_index(drop=True)


def require_enough(rated: pd.DataFrame, columns: Mapping[str, str], source: str) -> None:
    for condition, column in columns.items():
        rows, where = rated.dropna(subset=condition), f"{source}, column {column!r}"
        if (count := rows["group"].nunique()) < _LEAST_GROUPS:
            context = " with context (--before)" if condition == "context" else ""
            raise InputError(
                f"{where}: a fit needs {_LEAST_GROUPS} rated sentences or groups{context}, and has "
                f"{count}. Add rated sentences; a few hundred are better."
            )
        if (count := rows["variants"].nunique()) < FOLDS:
            raise InputError(
                f"{where}: by their wording, these are variants of {counted(count, 'sentence')}, "
                f"and a fit needs {FOLDS} to measure its accuracy. Add other sentences, or name "
                "the column that joins each one's variants with --group."
            )
        if rows[condition].nunique() == 1:
            raise InputError(f"{where}: all ratings are the same. Name a column where they vary.")


def _answers(item_set: ItemSet, spec: HumanSpec) -> pd.DataFrame:
    design = resolve_design({"design": {"preset": "document-context"}}, source="fit")
    found = listed_answers(materials(item_set, design, source="fit"), spec, "")
    for warning in found.warnings:
        _log.warning(warning)
    return found.answers


def _groups(item_set: ItemSet, answers: pd.DataFrame) -> np.ndarray:
    """A sentence that recurs joins its groups, so that no fold is tested on its own sentences."""
    if answers.empty:
        return np.empty(0, dtype=int)
    groups = answers["item"].map({item.id: item.group for item in item_set.items})
    texts = answers["passage"].map(lambda passage: sentence_hash(passage.text))
    return _joined(groups.to_numpy(), texts.to_numpy())


def _joined(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A grouping in which rows are together if they are so in either."""
    first, second, size = pd.factorize(one)[0], pd.factorize(other)[0], len(one)
    links = coo_array((np.ones(size), (first, size + second)), shape=(2 * size, 2 * size))
    return connected_components(links, directed=False)[1][first]
