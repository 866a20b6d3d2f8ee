"""Getting each distinct request answered once, however many runs that takes."""

import sqlite3
from typing import Generic, TypeVar

from sayable._core.backend import Engine, Result
from sayable._core.progress import Progress
from sayable._store.results import Results

Request = TypeVar("Request")


class Work(Generic[Request]):
    def __init__(self, engine: Engine[Request], store: sqlite3.Connection) -> None:
        self.engine = engine
        self._results = Results(store, engine.identity)
        self.requests: dict[str, Request] = {}

    def add(self, request: Request) -> str:
        """Returns the key under which the result will be found."""
        key = self._results.key(request)
        self.requests.setdefault(key, request)
        return key

    def result(self, key: str) -> Result:
        return self._results.get(key)

    def verify(self) -> None:
        if missing := self._missing():
            self.engine.verify(list(missing.values()))

    def complete(self, task: str, progress: Progress) -> None:
        missing = self._missing()
        if not missing:
            return
        total = len(self.requests)
        done = total - len(missing)
        progress(task, done, total)
        try:
            for results in self.engine.answer(missing):
                self._results.put(results)
                done += len(results)
                progress(task, done, total)
        finally:
            self.engine.release()

    def _missing(self) -> dict[str, Request]:
        return {k: request for k, request in self.requests.items() if not self._results.finished(k)}
