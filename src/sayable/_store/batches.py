"""Batches that a hosted service is working on."""

import json
import sqlite3
from dataclasses import dataclass


@dataclass(frozen=True)
class Batch:
    """``id`` is None until the service has confirmed the batch for the uploaded file."""

    file_id: str
    keys: tuple[str, ...]
    tokens: int
    id: str | None = None


class Batches:
    """The open batches of one engine."""

    def __init__(self, connection: sqlite3.Connection, engine: str) -> None:
        self._connection, self._engine = connection, engine

    def all(self) -> list[Batch]:
        query = "SELECT file_id, keys, tokens, id FROM batches WHERE engine = ? ORDER BY rowid"
        return [
            Batch(file_id, tuple(json.loads(keys)), tokens, batch_id)
            for file_id, keys, tokens, batch_id in self._connection.execute(query, (self._engine,))
        ]

    def put(self, batch: Batch) -> None:
        self._connection.execute(
            "INSERT OR REPLACE INTO batches VALUES (?, ?, ?, ?, ?)",
            (self._engine, batch.file_id, batch.id, json.dumps(batch.keys), batch.tokens),
        )

    def forget(self, batch: Batch) -> None:
        self._connection.execute(
            "DELETE FROM batches WHERE engine = ? AND file_id = ?", (self._engine, batch.file_id)
        )
