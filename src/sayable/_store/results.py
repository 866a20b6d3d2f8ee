"""Models' results. One key serves both caching and resuming."""

import hashlib
import json
import sqlite3
from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

from sayable._core.backend import Result
from sayable._store.database import transaction


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class Results:
    """The results of one engine in a store."""

    def __init__(self, connection: sqlite3.Connection, identity: Mapping[str, Any]) -> None:
        self._connection = connection
        self._identity = _canonical(dict(identity))
        self._engine = _digest(self._identity)

    def key(self, request: Any) -> str:
        """The key of a dataclass. Fields at their defaults are left out of it, so that a field
        added in a later release does not orphan stored results."""
        given = {
            field.name: value
            for field in fields(request)
            if (value := getattr(request, field.name)) != field.default or field.default is MISSING
        }
        return _digest(self._engine + _canonical(given))

    def finished(self, key: str) -> bool:
        """Whether asking again would be pointless. An error is worth another try."""
        query = "SELECT 1 FROM results WHERE key = ? AND status != 'error'"
        return self._connection.execute(query, (key,)).fetchone() is not None

    def get(self, key: str) -> Result:
        query = "SELECT status, data FROM results WHERE key = ?"
        row = self._connection.execute(query, (key,)).fetchone()
        if row is None:
            return Result("error", {"error": "no answer was received"})
        return Result(row[0], json.loads(row[1]))

    def put(self, results: Mapping[str, Result]) -> None:
        rows = [(key, self._engine, r.status, _canonical(r.data)) for key, r in results.items()]
        with transaction(self._connection):
            self._connection.execute(
                "INSERT OR IGNORE INTO engines VALUES (?, ?)", (self._engine, self._identity)
            )
            self._connection.executemany(
                "INSERT OR REPLACE INTO results (key, engine, status, data) VALUES (?, ?, ?, ?)",
                rows,
            )
