"""Fitting a predictor to the ratings in a user's file."""

import logging
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sayable._api.rated_sentences import rated_sentences, require_enough, unseen_by
from sayable._api.standalone import given, optional_store, read_rows, warn_of_statuses
from sayable._core.errors import InputError
from sayable._core.progress import Progress, silent
from sayable._io.files import PathLike, output_folder, refuse_input
from sayable._io.own_files import OwnFiles
from sayable._io.settings import validated
from sayable._raters.people.settings import HumanSpec
from sayable._raters.predictor.files import write_predictor
from sayable._raters.predictor.levels import chosen_level
from sayable._raters.predictor.predictor import Provenance, Sample, sentence_hash
from sayable._raters.predictor.rater import refusal_cautions
from sayable._raters.predictor.settings import DEFAULT_LEVEL, ENGLISH, Level, PredictorSpec
from sayable._raters.predictor.validation import accuracy, cross_validate
from sayable._raters.rater import Resources

_log = logging.getLogger(__name__)

_SOURCE = "fit"
_POOR_COVERAGE = 0.9


def fit(
    items: PathLike | pd.DataFrame,
    *,
    rating: str,
    out: PathLike,
    rating_in_context: str | None = None,
    scale: tuple[int, int] = (1, 4),
    level: Level = DEFAULT_LEVEL,
    language: str | None = None,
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
    of one sentence, which are otherwise told by their wording. The fit starts from our predictor of
    that ``level`` and ``language``. The other arguments are as for ``predict``.
    """
    spec = validated(
        PredictorSpec, given(level=level, language=language, device=device), source=_SOURCE
    )
    language = spec.language or ENGLISH
    columns = {"none": rating, **given(context=rating_in_context)}
    people = {"columns": columns, "scale": scale, "continuous": True}
    human = validated(HumanSpec, people, source=_SOURCE)
    path = _output(out, items, store, seed)
    output = OwnFiles.at("fit", path)
    item_set, _ = read_rows(items, reading, text=text, group=group, before=before, after=after)
    grouped = group is not None or item_set.table.find("group") is not None
    rated, source = rated_sentences(item_set, human, grouped=grouped), item_set.table.name
    require_enough(rated, columns, source)
    name, ours = chosen_level(spec)
    rated = unseen_by(ours, rated, item_set)
    require_enough(rated, columns, f"{source}, without what our predictor was trained on")
    with optional_store(store) as connection:
        reader = ours.reader(
            Resources(connection), device=spec.device, language=language, to_fit=True
        )
        features, statuses = reader.gather(rated["passage"].tolist(), progress)
    for caution in refusal_cautions(rated["passage"].tolist(), statuses, language):
        _log.warning(caution)
    warn_of_statuses(statuses)
    rated, features = (table[np.array(statuses) == "ok"] for table in (rated, features))
    require_enough(rated, columns, source)
    texts = [passage.text for passage in rated["passage"]]
    sample = Sample(features, *(rated[part].to_numpy() for part in ("variants", "none", "context")))
    refitted = partial(ours.refitted, reader=reader, language=language, seed=seed)
    held_out = cross_validate(sample, refitted, language=language, seed=seed, progress=progress)
    start = f"starting from sayable’s predictor {name}"
    provenance = Provenance(
        ratings=f"ratings of {len(rated):,} sentences in {Path(source).name}, {start}",
        sayable=version("sayable"),
        seed=seed,
        cross_validation=tuple(
            accuracy(sample, held_out, width=human.scale[1] - human.scale[0], seed=seed)
        ),
        sentences=" ".join(sorted({*ours.inherited_sentences, *map(sentence_hash, texts)})),
    )
    described = {"scale": tuple(map(float, human.scale)), "provenance": provenance}
    fitted = refitted(sample).model_copy(update=described)
    with output.writing():
        write_predictor(fitted, path)
    found = pd.DataFrame(provenance.cross_validation)
    if (coverage := found["coverage"].min()) < _POOR_COVERAGE:
        _log.warning(
            "The intervals held only %.0f%% of held-out ratings, not 95%%. Add rated sentences.",
            100 * coverage,
        )
    return found


def _output(out: PathLike, items: object, store: PathLike | None, seed: int) -> Path:
    path = Path(out)
    refuse_input(path, *(one for one in (items, store) if isinstance(one, str | Path)))
    if path.is_dir() or (store is not None and path.resolve() == Path(store).resolve()):
        raise InputError(f"{path} is a folder or the store. Give --out a name such as my.json.")
    if seed < 0:
        raise InputError(f"The seed is {seed}. Give a whole number from 0 up.")
    output_folder(path.parent)
    return path
