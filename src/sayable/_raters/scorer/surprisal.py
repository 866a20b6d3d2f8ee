"""Surprisal by token, word or region, from a sentence's stored token log probabilities."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from sayable._core.backend import Result
from sayable._core.progress import Progress
from sayable._core.prompts import Span
from sayable._core.stimuli import Stimulus, split_regions
from sayable._raters.cautions import unknown_tokens
from sayable._raters.scorer.passages import Passage, passage
from sayable._raters.scorer.settings import ScorerSpec
from sayable._store.results import Cache

_COLUMNS = {
    "item": str,
    "position": "Int64",
    "text": str,
    "start": "Int64",
    "end": "Int64",
    "tokens": "Int64",
    "surprisal": float,
    "surprisal_alone": float,
    "context_dropped": "Int64",
    "status": str,
}


@dataclass(frozen=True, slots=True)
class Part:
    """A stretch of a sentence, with its surprisal in nats."""

    span: Span
    tokens: int
    surprisal: float


def surprisals(text: str, data: dict[str, Any], parts: Sequence[Span] | None) -> list[Part]:
    """The surprisal of each of ``parts``, or of each token. They add up to the sentence's."""
    spans = [(start, end) for start, end in data["spans"]]
    values = [math.nan if logprob is None else -logprob for logprob in data["logprobs"]]
    if "boundaries" in data:
        values = _corrected(values, owners(text, spans, word_spans(text)), data["boundaries"])
    if parts is None:
        return [Part(span, 1, value) for span, value in zip(spans, values, strict=True)]
    counts, totals = [0] * len(parts), [0.0] * len(parts)
    for owner, value in zip(owners(text, spans, parts), values, strict=True):
        counts[owner] += 1
        totals[owner] += value
    # A part that lies within another's token has no surprisal of its own, which is not 0.
    return [
        Part((start, end), count, total if count or start == end else math.nan)
        for (start, end), count, total in zip(parts, counts, totals, strict=True)
    ]


def _corrected(values: list[float], words: list[int], boundaries: list[float]) -> list[float]:
    """Move the surprisal of each space from the word after it to the word that it ends.

    Oh and Schuler (2024); Pimentel and Meister (2024).
    """
    corrected = list(values)
    for n in range(len(values)):
        if n == 0 or words[n] != words[n - 1]:
            corrected[n] += boundaries[n]
        if n == len(values) - 1 or words[n] != words[n + 1]:
            corrected[n] -= boundaries[n + 1]
    return corrected


def word_spans(text: str) -> list[Span]:
    """Words as a reader meets them: whatever stands between spaces, punctuation included."""
    return [match.span() for match in re.finditer(r"\S+", text)]


def owners(text: str, tokens: Sequence[Span], parts: Sequence[Span]) -> list[int]:
    """For each token, the part that holds its first visible character.

    A token of white space alone belongs to what follows it.
    """
    starts = [start for start, _ in parts]
    visible = re.compile(r"\S")
    found = (visible.search(text, start) for start, _ in tokens)
    return [max(0, bisect_right(starts, m.start() if m else len(text)) - 1) for m in found]


def surprisal_table(
    cache: Cache[Passage],
    spec: ScorerSpec,
    stimuli: Sequence[Stimulus],
    progress: Progress,
    *,
    by: str,
    marker: str,
    trailing_space: bool,
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """A row for each token, word or region, in its context and alone; and the warnings."""
    plans = []
    for stimulus in stimuli:
        item = stimulus.item
        plain, parts = split_regions(item.text, marker) if by == "region" else (item.text, None)
        shown = passage(stimulus, context_tokens=spec.context_tokens)
        keys = [
            cache.add(replace(one, text=plain, boundaries=trailing_space))
            for one in (shown, Passage(plain))
        ]
        plans.append((item.id, plain, word_spans(plain) if by == "word" else parts, keys))
    cache.verify()
    cache.complete(spec.model, progress)
    rows, with_unknown = [], 0
    for id, plain, parts, keys in plans:
        in_context, alone = map(cache.result, keys)
        rows += _part_rows(id, plain, parts, in_context, alone)
        with_unknown += bool(in_context.data.get("unknown"))
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    warnings = unknown_tokens(spec.model, with_unknown)
    if split := (table["surprisal"].isna() & (table["tokens"] == 0)).sum():
        warnings += (f"{split} parts lie within a token of the part before, and have no value.",)
    return table, warnings


def _part_rows(
    id: str, text: str, parts: Sequence[Span] | None, shown: Result, alone: Result
) -> list[tuple[Any, ...]]:
    """A sentence's rows of the surprisal table: each part as it was shown, and without context."""
    if shown.status != "ok":
        return [(id, None, text, None, None, None, None, None, None, shown.status)]
    found = surprisals(text, shown.data, parts)
    end = (shown.data["context_dropped"], "ok")
    others: list[float | None] = [None] * len(found)
    if alone.status == "ok":
        without = surprisals(text, alone.data, parts)
        # Only the first word's tokens can differ, so tokens are matched from the end.
        for n in range(1, min(len(found), len(without)) + 1):
            if _visible(text, found[-n].span) != _visible(text, without[-n].span):
                break
            others[-n] = without[-n].surprisal
    return [
        (id, n + 1, text[slice(*part.span)], *part.span, part.tokens, part.surprisal, other, *end)
        for n, (part, other) in enumerate(zip(found, others, strict=True))
    ]


def _visible(text: str, span: tuple[int, int]) -> tuple[str, int]:
    return text[slice(*span)].strip(), span[1]
