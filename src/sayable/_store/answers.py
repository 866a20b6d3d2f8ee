"""People's answers: one row for each participant and trial, and none is ever deleted."""

import sqlite3
from typing import Literal, NamedTuple

from sayable._store.participants import Participant

Clock = Literal["browser", "server"]


class Answer(NamedTuple):
    """``shown`` and ``briefing`` are ids for ``Participants.shown``."""

    pseudonym: str
    list: str
    briefing: int
    finished: bool
    kind: str
    shown: int
    value: int
    seconds: float


class Answers:
    """One rater's answers. The caller holds the transaction."""

    def __init__(self, connection: sqlite3.Connection, rater: str) -> None:
        self._connection, self._rater = connection, rater

    def value(self, participant: Participant, position: int) -> int | None:
        row = self._connection.execute(
            "SELECT value FROM answers WHERE participant = ? AND position = ?",
            (participant.id, position),
        ).fetchone()
        return row[0] if row else None

    def put(
        self,
        participant: Participant,
        position: int,
        value: int,
        *,
        seconds: float,
        clock: Clock,
        now: float,
    ) -> None:
        """Store or change an answer. That of the last trial finishes the participant."""
        self._connection.execute(
            "INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (participant, position) "
            "DO UPDATE SET value = excluded.value, given = excluded.given "
            "WHERE value != excluded.value",
            (participant.id, position, value, seconds, clock, now),
        )
        self._connection.execute(
            "UPDATE participants SET active = ?, finished = coalesce(finished, ?) WHERE id = ?",
            (now, now if position == participant.trials else None, participant.id),
        )

    def all(self) -> list[Answer]:
        """All but practice. One statement, so it is consistent while a server is writing."""
        rows = self._connection.execute(
            "SELECT pseudonym, list, briefing, finished IS NOT NULL, kind, shown, value, seconds "
            "FROM participants JOIN trials ON trials.participant = id "
            "JOIN answers USING (participant, position) "
            "WHERE rater = ? AND kind != 'practice' ORDER BY id, position",
            (self._rater,),
        )
        return [Answer(*row) for row in rows]

    def other_raters(self) -> list[str]:
        """The other names under which the store holds answers."""
        rows = self._connection.execute(
            "SELECT DISTINCT rater FROM participants WHERE rater != ? "
            "AND EXISTS (SELECT 1 FROM answers WHERE participant = id) ORDER BY rater",
            (self._rater,),
        )
        return [rater for (rater,) in rows]
