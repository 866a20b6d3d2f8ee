"""Ranking systems by their outputs for the same inputs."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sayable._analysis.analyses import analyse
from sayable._analysis.ranking import system_ranking
from sayable._api.analyse import Analysis, log_limits
from sayable._api.raters import Named, RaterLike, named_raters
from sayable._api.results import merged_prompts
from sayable._api.standalone import announce, materials, optional_store
from sayable._core.errors import InputError, StoppedError
from sayable._core.manifest import SYSTEM, Manifest, RaterInfo
from sayable._core.measures import RATING
from sayable._core.progress import Progress, silent
from sayable._core.ratings import ORIGINAL, Ratings
from sayable._core.stimuli import NO_DOMAIN
from sayable._io.files import PathLike, output_folder
from sayable._io.folder import PAGE, ResultsFolder, locked
from sayable._io.items import ItemsSpec, read_items
from sayable._io.outputs import read_outputs
from sayable._io.ratings import assemble
from sayable._io.ratings.ownership import refuse_other_ratings
from sayable._raters.cautions import mostly_foreign
from sayable._raters.predictor.settings import ENGLISH, PredictorSpec
from sayable._raters.rater import Rated, Resources
from sayable._store.database import STORE_NAME
from sayable._study.raters import KINDS
from sayable._study.study import design_of_one

_ALONE = "SO"


def rank(
    outputs: PathLike | pd.DataFrame,
    rater: RaterLike | Sequence[RaterLike] = (),
    *,
    raters: Mapping[str, RaterLike] | None = None,
    system: str | None = None,
    input: str | None = None,
    text: str | None = None,
    systems: Sequence[str] = (),
    rating: str | None = None,
    participant: str | None = None,
    out: PathLike | None = None,
    reading: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> Analysis:
    """Rank systems by how acceptable their outputs for the same inputs are. The result has the
    tables ``ranking``, ``system_differences``, ``worst_outputs`` and ``outputs``.

    ``outputs`` has a row for each output, and ``system``, ``input`` and ``text`` name its columns.
    Or it has a row for each input, and ``systems`` names the columns of the outputs.

    ``rater`` and ``raters`` are as for ``bench``. ``rating`` names a column of people's ratings,
    and ``participant`` the one that says whose. Without any of them, the predictor best rates.
    The folder ``out`` gets the report, and keeps finished work for the next call.
    """
    columns = {"system": system, "input": input, "text": text}
    columns |= {"rating": rating, "participant": participant}
    systems = [systems] if isinstance(systems, str) else systems
    table = read_outputs(outputs, columns, systems, reading or {})
    table["item"] = (table.index + 1).astype(str)
    if rating:
        # People's ratings come a row each, so several rows can be of one output.
        table["item"] = table.groupby([SYSTEM, "input", "text"])["item"].transform("first")
    items = table.drop_duplicates("item").set_index("item")
    if not (rater or raters or rating):
        rater = {"kind": "predictor", "level": "best"}
    named = named_raters(rater, raters or {}) if rater or raters else {}
    if rating in named:
        raise InputError(f"A rater and the column of ratings are both called {rating!r}.")
    inputs = [] if isinstance(outputs, pd.DataFrame) else [Path(outputs)]
    folder = None if out is None else output_folder(out)
    if folder:
        refuse_other_ratings(folder, Manifest(), inputs)
        ResultsFolder(folder, inputs).check([PAGE])
    with locked(folder) if folder else nullcontext():
        rated = _by_models(items, named, folder, progress)
    if rating:
        rated.append(_by_people(table, rating))
    results = analyse(_ratings(items, rated), progress, analyses=[system_ranking])
    log_limits(results, but_for=results.ratings.manifest.warnings)
    if "ranking" not in results.tables:
        raise StoppedError("Too few inputs have a rated output of every system to rank them.")
    found = Analysis(results, inputs=inputs)
    if folder:
        found.save(folder, progress=progress)
    return found


def _by_models(
    items: pd.DataFrame,
    named: Named,
    folder: Path | None,
    progress: Progress,
) -> list[Rated]:
    rows = pd.DataFrame({"id": items.index, "group": items["input"], "text": items["text"]})
    # Whatever a system wrote is its output, stars and garbled accents included.
    as_written = ItemsSpec(path="-", marks=False, verbatim=True)
    item_set = read_items(rows.reset_index(drop=True), as_written, empty_rows=True)
    with optional_store(folder / STORE_NAME if folder else None) as store:
        shared, jobs = Resources(store), []
        for name, (spec, rater) in named.items():
            if spec.kind == "human":
                raise InputError(f"{name}: give people's ratings as a column, with --rating.")
            if isinstance(spec, PredictorSpec) and not (spec.language or spec.path):
                _require_english(items["text"].tolist())
            study = materials(item_set, design_of_one(spec, _ALONE, source="rank"), source="rank")
            resources = rater._resources(shared) if rater else shared
            jobs.append(KINDS[spec.kind].job(study, name, spec, resources))
        for job in jobs:
            job.verify()
        for job in jobs:
            job.complete(progress)
        collected = [(job.collect(), job.cautions()) for job in jobs]
    rated = [replace(one, warnings=(*cautions, *one.warnings)) for one, cautions in collected]
    for one in rated:
        announce(one.info.signature, one.warnings)
        if errors := one.ratings.loc[one.ratings["status"] == "error", "item"].nunique():
            raise StoppedError(
                f"{one.info.name}: {errors:,} outputs are in error. Run the command again, with "
                "--out to keep finished work."
            )
    return [replace(one, ratings=_with_empty_outputs(one.ratings, items)) for one in rated]


def _require_english(texts: Sequence[str]) -> None:
    """Otherwise the system that strays into English most often would rank first."""
    if example := mostly_foreign([text for text in texts if text], ENGLISH):
        raise InputError(
            f"The predictor expects English, but most outputs seem to be in another language, such "
            f"as {example[:60]!r}. Give their language (--language), or en if they should be in "
            "English."
        )


def _with_empty_outputs(ratings: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """A judge or a scorer is not asked about them, so it gives them no rows."""
    unasked = items[(items["text"] == "") & ~items.index.isin(ratings["item"])]
    empty = pd.DataFrame({"item": unasked.index, "group": unasked["input"], "status": "refused"})
    series = ratings.drop(columns=[*empty.columns, "value"]).drop_duplicates()
    return pd.concat([ratings, empty.merge(series, how="cross")], ignore_index=True)


def _by_people(table: pd.DataFrame, name: str) -> Rated:
    rows = table.dropna(subset="rating").rename(columns={"rating": "value", "input": "group"})
    rows = rows[["item", "group", "participant", "value"]].assign(
        domain=NO_DOMAIN,
        condition=_ALONE,
        variant=ORIGINAL,
        rater=name,
        measure=RATING,
        status="ok",
    )
    return Rated(rows, RaterInfo(name, "human"))


def _ratings(items: pd.DataFrame, rated: Sequence[Rated]) -> Ratings:
    manifest = Manifest(
        title="Which system writes best?",
        conditions=(_ALONE,),
        raters=tuple(one.info for one in rated),
        prompts=merged_prompts(example for one in rated for example in one.prompts),
        texts=dict(zip(items.index, items["text"], strict=True)),
        warnings=tuple(warning for one in rated for warning in one.warnings),
        factors={SYSTEM: tuple(items[SYSTEM].unique())},
        levels={item: (name,) for item, name in zip(items.index, items[SYSTEM], strict=True)},
    )
    return assemble(pd.concat([one.ratings for one in rated]), manifest)
