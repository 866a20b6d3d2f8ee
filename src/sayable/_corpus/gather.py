"""Settling which files each source has, so that every fault in that shows before slow work."""

import logging
from collections.abc import Sequence
from pathlib import Path

from sayable._core.errors import InputError
from sayable._corpus.documents import Reader
from sayable._corpus.download import from_kaggle
from sayable._corpus.locate import File, find_files, with_titles
from sayable._corpus.recipe import Recipe, Source


def gather(
    recipe: Recipe, folder: Path | None, *, download: bool, outputs: Sequence[Path]
) -> dict[str, list[File]]:
    """The files by source. A published source that is absent has none, and is named."""
    if folder is not None and not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the sources.")
    found: dict[str, list[File]] = {}
    absent = []
    for name, source in recipe.sources.items():
        files = find_files(folder, source.files) if folder else []
        place = folder
        if not files and download and source.kaggle:
            place = from_kaggle(source.kaggle)
            files = find_files(place, source.files)
        _refuse_overwriting(name, files, outputs)
        found[name] = with_titles(files, source.titles, source.not_titles)
        if found[name]:
            # Reading one row shows a wrong column now.
            next(iter(Reader(source, found[name])), None)
        elif source.address:
            absent.append(_absence(name, source, place, len(files)))
        else:
            raise InputError(_absence(name, source, place, len(files)))
    if not any(found.values()):
        raise InputError("\n".join(["None of the recipe's sources was found.", *absent]))
    for message in absent:
        logging.getLogger(__name__).warning("%s", message)
    return found


def _refuse_overwriting(name: str, files: list[File], outputs: Sequence[Path]) -> None:
    for output in outputs:
        if output.exists() and any(output.samefile(file.path) for file in files):
            raise InputError(
                f"{output} is also one of the files of source {name!r}. Write somewhere else, or "
                "narrow `files` in the recipe."
            )


def _absence(name: str, source: Source, folder: Path | None, untitled: int) -> str:
    lead = f"Source {name!r} ({source.domain})"
    if untitled:
        return f"{lead} has {untitled:,} files, but `titles` and `not_titles` leave none of them."
    where = f"nothing in {folder} matches {' or '.join(source.files)}"
    if not source.address:
        return f"{lead} is missing: {where}. Correct `files`, or give --sources."
    fix = f"Get it from {source.address}{' or add --download' if source.kaggle else ''}."
    return f"{lead} is missing: {where if folder else 'no --sources folder is given'}. {fix}"
