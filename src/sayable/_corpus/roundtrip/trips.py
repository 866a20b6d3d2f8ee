"""Translating there and back, each text once however many runs that takes."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable

from sayable._core.errors import StoppedError
from sayable._core.progress import Progress
from sayable._corpus.roundtrip.chat import ChatTranslator
from sayable._corpus.roundtrip.hub import HubTranslator
from sayable._corpus.roundtrip.translation import Translation, language_name
from sayable._corpus.roundtrip.variants import Trip, is_unchanged
from sayable._store.results import Results

_log = logging.getLogger(__name__)

_FAILURES = {
    "too_long": "too long or never finished",
    "refused": "refused",
    "unparsed": "not a bare translation",
    "ok": "empty",
}

_Translator = HubTranslator | ChatTranslator
Translators = Callable[[str, str], _Translator]
"""Gives the translator from one language to another."""


def there_and_back(
    texts: list[str],
    language: str,
    pivot: str,
    translator: Translators,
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
        _log.warning(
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
        _log.warning("%s: some variants are left out (%s).", task, reasons)
    return {text: translation for text, translation in made.items() if translation}
