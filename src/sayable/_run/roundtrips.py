"""Making graded variants of sentences by translating them to other languages and back."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sayable._core.documents import Document, documents_from_table, read_documents
from sayable._core.errors import InputError, StoppedError
from sayable._core.files import PathLike
from sayable._core.progress import Progress, silent
from sayable._core.stimuli import Item
from sayable._core.tables import read_table
from sayable._corpus.roundtrip import (
    COLUMNS,
    Trip,
    is_unchanged,
    sample_items,
    sample_sentences,
    variant_rows,
)
from sayable._corpus.translation import OPUS_MT, PIVOTS, Translation, language_code, language_name
from sayable._corpus.translation_chat import ChatTranslator
from sayable._corpus.translation_hub import HubTranslator, check_translator
from sayable._inference.source import locate_model
from sayable._store.database import open_store
from sayable._store.results import Results
from sayable._study.items import read_items
from sayable._study.schema import ItemsSpec

logger = logging.getLogger(__name__)

_USUAL_SAMPLE = 100
_ITEM_COLUMNS = ("sentence", "before", "after")
_EXPECTED = (*_ITEM_COLUMNS, "sentences", "text", "content", "body", "id", "domain")
_FAILURES = {
    "too_long": "too long or never finished",
    "refused": "refused",
    "unparsed": "not a bare translation",
    "ok": "empty",
}

_Translator = HubTranslator | ChatTranslator


def roundtrip(
    source: PathLike | pd.DataFrame,
    *,
    pivots: Sequence[str] = PIVOTS,
    language: str = "en",
    model: str = OPUS_MT,
    base_url: str | None = None,
    api_key_env: str | None = None,
    concurrency: int = 8,
    sample: int | None = None,
    words: tuple[int, int] = (8, 40),
    seed: int = 24,
    documents: bool | None = None,
    text: str | None = None,
    before: str | None = None,
    after: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    store: PathLike | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Items for a study: each sentence as it was, and once through each pivot language.

    ``source`` holds documents, from which ``sample`` sentences (100 by default) with a number of
    ``words`` in the given range are drawn; or ready items, which are all used unless ``sample``
    is given. A table with a column sentence, before or after holds items; ``documents`` overrules.

    ``model`` is a Hub name or a folder, in which ``{source}`` and ``{target}`` stand for language
    codes; or, with ``base_url``, a chat endpoint's model. Translations are kept in the SQLite file
    ``store`` as they arrive, and are not made again. A variant that a model cannot give is left
    out, with a warning.
    """
    language = language_code(language)
    codes = list(dict.fromkeys(map(language_code, [pivots] if isinstance(pivots, str) else pivots)))
    _check(codes, language, sample, words, concurrency)
    reading = {"encoding": encoding, "separator": separator, "sheet": sheet, "header": header}
    columns = {"text": text, "before": before, "after": after}
    found = _read(source, documents, language, columns, reading)
    items = _choose(found, sample, words, seed)
    if base_url is None:
        translator = _hub_translators(model, language, codes)
    elif model == OPUS_MT:
        raise InputError("An endpoint needs the name of its model. Give --model.")
    else:
        chat = ChatTranslator(model, base_url, api_key_env=api_key_env, concurrency=concurrency)
        translator = lambda source, target: chat  # noqa: E731
    texts = list(dict.fromkeys(item.text for item in items))
    with open_store(None if store is None else Path(store)) as connection:
        trips = {
            pivot: _there_and_back(texts, language, pivot, translator, connection, progress)
            for pivot in codes
        }
    return pd.DataFrame(variant_rows(items, trips), columns=list(COLUMNS))


def _check(
    pivots: list[str], language: str, sample: int | None, words: tuple[int, int], concurrency: int
) -> None:
    if not pivots or language in pivots:
        raise InputError(
            f"Give one or more pivots other than {language_name(language)}, the language of "
            "the sentences."
        )
    if concurrency < 1 or (sample is not None and sample < 1):
        raise InputError("The sample and the concurrency must each be 1 or more.")
    if not 0 <= words[0] <= words[1]:
        raise InputError("For words, give the fewest and then the most, such as 8 and 40.")


def _read(
    source: PathLike | pd.DataFrame,
    documents: bool | None,
    language: str,
    columns: dict[str, Any],
    reading: dict[str, Any],
) -> list[Document] | tuple[Item, ...]:
    if columns["before"] or columns["after"]:
        if documents:
            raise InputError("Documents are their own context. Leave out --before and --after.")
        documents = False
    if not isinstance(source, pd.DataFrame) and documents is not False and not columns["text"]:
        path = Path(source)
        if path.is_dir() or path.suffix.lower() in (".txt", ".md"):
            return read_documents(path, language=language, **reading)
    table = read_table(source, expect=[*_EXPECTED, *filter(None, columns.values())], **reading)
    if table.frame.empty:
        raise InputError(f"{table.name} has no rows. Give documents or sentences.")
    if documents or (documents is None and not table.find(*_ITEM_COLUMNS)):
        return documents_from_table(table, columns["text"], None, None, language)
    named: dict[str, Any] = {role: table.require(name) for role, name in columns.items() if name}
    if "text" not in named:
        named["text"] = table.find("text", "sentence") or table.require("text")
    return read_items(table.frame, ItemsSpec(path=table.name, **named)).items


def _choose(
    found: list[Document] | tuple[Item, ...], size: int | None, words: tuple[int, int], seed: int
) -> list[Item]:
    if isinstance(found, tuple):
        filled = [item for item in found if item.text]
        if not filled:
            raise InputError("Every sentence is empty. Name the right column with --text.")
        if len(filled) < len(found):
            logger.warning("Rows with no sentence are left out: %d.", len(found) - len(filled))
        items = sample_items(filled, size or len(filled), seed=seed)
    else:
        size = size or _USUAL_SAMPLE
        if not (items := sample_sentences(found, size, words=words, seed=seed)):
            raise InputError(
                f"No document has a whole sentence of {words[0]} to {words[1]} words after its "
                "first. Widen --words, or give --items if each row is a sentence to translate."
            )
    if size and len(items) < size:
        logger.warning("Only %d of the %d sentences asked for were found.", len(items), size)
    return items


def _hub_translators(
    model: str, language: str, pivots: list[str]
) -> Callable[[str, str], _Translator]:
    """Every model is found before any is loaded, and only one is in memory at a time."""

    def name(source: str, target: str) -> str:
        return model.replace("{source}", source).replace("{target}", target)

    directions = [pair for pivot in pivots for pair in ((language, pivot), (pivot, language))]
    sources = {n: locate_model(n) for n in dict.fromkeys(name(*pair) for pair in directions)}
    for found in sources.values():
        check_translator(found, {language, *pivots}, both_ways=len(sources) == 1)
    if len(sources) == 1:
        only = HubTranslator(*sources.values())
        return lambda source, target: only
    return lambda source, target: HubTranslator(sources[name(source, target)])


def _there_and_back(
    texts: list[str],
    language: str,
    pivot: str,
    translator: Callable[[str, str], _Translator],
    connection: sqlite3.Connection,
    progress: Progress,
) -> dict[str, Trip]:
    names = []

    def leg(texts: Iterable[str], source: str, target: str) -> dict[str, str]:
        engine = translator(source, target)
        names.append(engine.name)
        requests = [Translation(text, source, target) for text in texts]
        task = f"{language_name(source)} to {language_name(target)}"
        return _translate(requests, engine, Results(connection, engine.identity), task, progress)

    there = leg(texts, language, pivot)
    back = leg(there.values(), pivot, language)
    used = " + ".join(dict.fromkeys(names))
    trips = {text: Trip(via, back[via], used) for text, via in there.items() if via in back}
    stuck = sum(
        is_unchanged(t, trip.there) or is_unchanged(trip.there, trip.back)
        for t, trip in trips.items()
    )
    if stuck:
        logger.warning(
            "%s: for %d of %d sentences the model repeated its input and did not translate it. "
            "Compare the columns `text` and `translation`, or choose another model.",
            language_name(pivot),
            stuck,
            len(texts),
        )
    return trips


def _translate(
    requests: list[Translation],
    engine: _Translator,
    results: Results,
    task: str,
    progress: Progress,
) -> dict[str, str]:
    keyed = {results.key(request): request for request in requests}
    missing = {key: request for key, request in keyed.items() if not results.finished(key)}
    done = len(keyed) - len(missing)
    progress(task, done, len(keyed))
    for batch in engine.answer(missing) if missing else ():
        results.put(batch)
        done += len(batch)
        progress(task, done, len(keyed))
    answers = {request.text: results.get(key) for key, request in keyed.items()}
    if errors := [answer for answer in answers.values() if answer.status == "error"]:
        raise StoppedError(
            f"{task}: {len(errors)} of {len(keyed)} requests failed ({errors[0].data['error']})."
        )
    made = {text: " ".join(a.data.get("text", "").split()) for text, a in answers.items()}
    if failed := Counter(_FAILURES[answers[text].status] for text in made if not made[text]):
        reasons = ", ".join(f"{count} {reason}" for reason, count in failed.items())
        logger.warning("%s: some variants are left out (%s).", task, reasons)
    return {text: translation for text, translation in made.items() if translation}
