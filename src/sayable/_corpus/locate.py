"""Finding a source's files in a folder, where a zip file counts as one more folder."""

import logging
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

from sayable._core.errors import InputError

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError)


@dataclass(frozen=True, slots=True)
class File:
    """A file on disk, or a ``member`` of the zip file there. ``name`` is what users are shown."""

    name: str
    size: int
    path: Path
    member: str | None = None

    @property
    def base(self) -> str:
        return self.name.rpartition("/")[2]


def find_files(folder: Path, patterns: Sequence[str]) -> list[File]:
    """The files of the first pattern that finds any, sorted by name."""
    for pattern in patterns:
        if files := _matching(folder, Path(pattern).expanduser().as_posix()):
            return files
    return []


def with_titles(files: Iterable[File], wanted: list[str], unwanted: list[str]) -> list[File]:
    """The files whose title has one of the wanted words, if any are given, and no unwanted one."""

    def has(file: File, keywords: list[str]) -> bool:
        title = _spaced(PurePosixPath(file.base).stem.rpartition("___")[2])
        return any(_spaced(keyword) in title for keyword in keywords)

    return [file for file in files if (not wanted or has(file, wanted)) and not has(file, unwanted)]


def opened(files: Iterable[File]) -> Iterator[tuple[File, BinaryIO]]:
    """Each file in turn, open until the next is asked for. A zip's index is read only once."""
    with ExitStack() as stack:
        archive: zipfile.ZipFile | None = None
        for file in files:
            try:
                if file.member is None:
                    stream: BinaryIO = file.path.open("rb")
                else:
                    if archive is None or archive.filename != str(file.path):
                        stack.close()
                        archive = stack.enter_context(zipfile.ZipFile(file.path))
                    stream = cast(BinaryIO, archive.open(file.member))
            # zipfile raises RuntimeError for a password and for compression that it lacks.
            except (OSError, RuntimeError, *ZIP_FAULTS) as error:
                fix = "Unpack the zip file yourself." if file.member else "Check its permissions."
                raise InputError(f"Cannot open {file.name}: {error}. {fix}") from None
            with stream:
                yield file, stream


def _spaced(words: str) -> str:
    return " {} ".format(" ".join(re.findall(r"[^\W_]+", words.casefold())))


def _matching(folder: Path, pattern: str) -> list[File]:
    if (folder / pattern).is_dir():
        pattern = (Path(pattern) / "**").as_posix()
    *folders, _ = parts = Path(pattern).parts or ("",)
    fixed = 0
    while fixed < len(folders) and folder.joinpath(*folders[: fixed + 1]).is_dir():
        fixed += 1
    start, rest = Path(*parts[:fixed]), "/".join(parts[fixed:])
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", rest)
    wanted = re.compile("".join(_WILDCARDS.get(p) or re.escape(p) for p in pieces), re.IGNORECASE)

    loose, zipped = [], []
    depth = None if "**" in rest else rest.count("/")
    for path in _walk(folder / start, depth):
        below = path.relative_to(folder / start).as_posix()
        name = (start / below).as_posix()
        if not below.lower().endswith(".zip"):
            if wanted.fullmatch(below):
                loose.append(File(name, path.stat().st_size, path))
            continue
        beside = below[: -len(path.name)]
        for member in _members(path):
            inner = member.filename
            places = (below, f"{below}/{inner}", f"{below[:-4]}/{inner}", beside + inner)
            if any(map(wanted.fullmatch, places)):
                zipped.append(File(f"{name}/{inner}", member.file_size, path, inner))
    # People keep a download beside what they unpacked from it.
    unpacked = {(file.base, file.size) for file in loose}
    files = loose + [file for file in zipped if (file.base, file.size) not in unpacked]
    return sorted(files, key=lambda file: file.name)


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _walk(top: Path, depth: int | None) -> Iterator[Path]:
    visited = set()
    for root, folders, names in os.walk(top, followlinks=True, onerror=_unlisted):
        here = Path(root)
        if (real := here.resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        deepest = len(here.relative_to(top).parts) == depth
        folders[:] = [] if deepest else sorted(name for name in folders if not _hidden(name))
        yield from (here / name for name in names if not _hidden(name) and (here / name).is_file())


def _unlisted(error: OSError) -> None:
    logging.getLogger(__name__).warning("Cannot look in %s: %s.", error.filename, error.strerror)


def _members(path: Path) -> list[zipfile.ZipInfo]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (OSError, *ZIP_FAULTS) as error:
        raise InputError(
            f"Cannot look in {path}: {error}. Download it again, or move it out of the folder."
        ) from None
    return [m for m in members if not m.is_dir() and not any(map(_hidden, Path(m.filename).parts))]
