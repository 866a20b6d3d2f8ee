"""Fitting a predictor to the ratings in a user's file."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sayable._analysis.bootstrap import Floats
from sayable._core.errors import InputError
from sayable._core.files import PathLike, output_folder
from sayable._core.progress import Progress, silent
from sayable._core.settings import validated
from sayable._people.listed import listed_answers
from sayable._predictors.fitting import LEAST_GROUPS, Sample, cross_validate, fit_predictor
from sayable._predictors.predictor import sentence_hash, write_predictor
from sayable._predictors.sources import DEFAULT_LEVEL, level_sources
from sayable._run.engines import Resources
from sayable._run.evidence import Evidence
from sayable._run.standalone import given, optional_store, read_rows, warn_of_statuses
from sayable._scorers.passages import Passage
from sayable._study.design import resolve_design
from sayable._study.human import HumanSpec
from sayable._study.items import ItemSet
from sayable._study.predictors import PredictorSpec
from sayable._study.schema import ItemsSpec, StudyFile
from sayable._study.study import Study

_log = logging.getLogger(__name__)

_SOURCE = "fit"


def fit(
    items: PathLike | pd.DataFrame,
    *,
    rating: str,
    out: PathLike,
    rating_in_context: str | None = None,
    scale: tuple[int, int] = (1, 4),
    level: Literal["fast", "best"] = DEFAULT_LEVEL,
    text: str | None = None,
    group: str | None = None,
    before: str | None = None,
    after: str | None = None,
    seed: int = 24,
    device: str | None = None,
    reading: Mapping[str, Any] | None = None,
    store: PathLike | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Fit a predictor to people's ratings, write it to the JSON file ``out``, and return how well
    it predicts sentences that it was not fitted to, from ten folds of groups.

    The column ``rating`` holds each sentence's ratings alone, as a mean or a list ("3, 4, 4"),
    and ``rating_in_context`` those in its context. ``group`` names the column that joins variants
    of one sentence. The other arguments are as for ``predict``.
    """
    spec = validated(PredictorSpec, given(level=level, device=device), source=_SOURCE)
    columns = given(none=rating, context=rating_in_context)
    people = {"columns": columns, "scale": scale, "continuous": True}
    human = validated(HumanSpec, people, source=_SOURCE)
    path = _output(out, items, store, seed)
    item_set, _ = read_rows(items, reading, text=text, group=group, before=before, after=after)
    shares, groups = _shares(item_set, human), _groups(item_set)
    passages = [Passage(i.text, before=i.before, after=i.after) for i in item_set.items]
    has_context = np.array([bool(p.before or p.after) for p in passages])
    shares["context"][~has_context] = np.nan
    _require_groups(item_set, groups, shares, columns)
    rated = np.flatnonzero(np.isfinite(shares["none"]) | np.isfinite(shares["context"]))
    with optional_store(store) as connection:
        evidence = Evidence(level_sources(level), Resources(connection), device=spec.device)
        features, statuses = evidence.gather([passages[n] for n in rated], progress)
    warn_of_statuses(statuses)
    means = shares["none"][rated], shares["context"][rated]
    sample = Sample(features, groups[rated], *means, evidence.sources.context_features)
    sample = sample.take(ok := np.flatnonzero(np.array(statuses) == "ok"))
    left = {"none": sample.alone, "context": sample.in_context}
    _require_groups(item_set, sample.groups, left, columns)
    if unrated := len(passages) - len(rated):
        _log.warning("%d of %d rows have no rating, and are left out.", unrated, len(passages))
    predictor = fit_predictor(
        sample,
        cross_validate(sample, seed=seed),
        sources=evidence.sources,
        scale=human.scale,
        texts=[passages[n].text for n in rated[ok]],
        ratings=f"ratings of {len(ok):,} sentences in {Path(item_set.table.name).name}",
        seed=seed,
    )
    write_predictor(predictor, path)
    return pd.DataFrame(predictor.provenance.cross_validation)


def _output(out: PathLike, items: object, store: PathLike | None, seed: int) -> Path:
    path = Path(out)
    inputs = [Path(one).resolve() for one in (items, store) if isinstance(one, str | Path)]
    if path.is_dir() or path.resolve() in inputs:
        raise InputError(f"{path} is a folder or an input. Give --out a new name, such as my.json.")
    if seed < 0:
        raise InputError(f"The seed is {seed}. Give a whole number from 0 up.")
    output_folder(path.parent)
    return path


def _shares(item_set: ItemSet, spec: HumanSpec) -> dict[str, Floats]:
    """Each item's mean rating under none and under context, as a share of the scale."""
    design = resolve_design({"design": {"preset": "document-context"}}, source=_SOURCE)
    file = StudyFile(items=ItemsSpec(path="-"))
    study = Study(_SOURCE, Path(), file, design, item_set, item_set.items, {})
    found = listed_answers(study, spec, _SOURCE)
    for warning in found.warnings:
        _log.warning(warning)
    means = found.answers.pivot_table(index="item", columns="condition", values="value")
    means = means.reindex([item.id for item in item_set.items], columns=["none", "context"])
    low, high = spec.scale
    return {name: (means[name].to_numpy(dtype=float) - low) / (high - low) for name in means}


def _groups(item_set: ItemSet) -> np.ndarray:
    """A sentence that recurs joins its groups, so that no fold is tested on its own sentences."""
    groups, _ = pd.factorize(pd.Series([item.group for item in item_set.items]))
    texts, _ = pd.factorize(pd.Series([sentence_hash(item.text) for item in item_set.items]))
    size = 2 * len(groups)
    links = coo_array((np.ones(len(groups)), (groups, len(groups) + texts)), shape=(size, size))
    return connected_components(links, directed=False)[1][groups]


def _require_groups(
    item_set: ItemSet, groups: np.ndarray, shares: Mapping[str, Floats], columns: Mapping[str, str]
) -> None:
    for condition, column in columns.items():
        rated = np.isfinite(shares[condition])
        where = f"{item_set.table.name}, column {column!r}"
        if (count := len(set(groups[rated]))) < LEAST_GROUPS:
            context = " with context (--before)" if condition == "context" else ""
            raise InputError(
                f"{where}: {count} sentences or groups{context} have a rating and can be read, "
                f"and a fit needs {LEAST_GROUPS}. Add rated sentences; a few hundred are better."
            )
        if np.ptp(shares[condition][rated]) == 0:
            raise InputError(
                f"{where}: all ratings are the same. Name a column in which they vary."
            )
