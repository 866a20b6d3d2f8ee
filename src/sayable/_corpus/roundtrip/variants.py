"""The rows of the items file: each sentence as it was, and as it came back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sayable._core.stimuli import Item

CONTROL = "original"

COLUMNS = (
    "id",
    "text",
    "group",
    "pivot",
    "unchanged",
    "domain",
    "document",
    "before",
    "after",
    "translation",
    "translator",
)
_PLAIN_QUOTES = str.maketrans("‘’“”„«»", '\'\'"""""')


@dataclass(frozen=True, slots=True)
class Trip:
    """A sentence in the pivot language, and ``back`` in its own."""

    there: str
    back: str
    translator: str


def is_unchanged(original: str, variant: str) -> bool:
    """Spacing and the style of quotes are a tokenizer's doing, and do not count as change."""
    first, second = ("".join(t.translate(_PLAIN_QUOTES).split()) for t in (original, variant))
    return first == second


def variant_rows(
    items: Sequence[Item], trips: Mapping[str, Mapping[str, Trip]]
) -> list[dict[str, Any]]:
    """Each item as a control, then its variants. ``trips`` is by pivot, then by text."""
    rows = []
    for item in items:
        made = {pivot: found[item.text] for pivot, found in trips.items() if item.text in found}
        for pivot, trip in {CONTROL: Trip("", item.text, ""), **made}.items():
            values = (
                f"{item.id}:{pivot}",
                trip.back,
                item.group,
                pivot,
                pivot != CONTROL and is_unchanged(item.text, trip.back),
                item.domain,
                item.document,
                item.before,
                item.after,
                trip.there,
                trip.translator,
            )
            rows.append(dict(zip(COLUMNS, values, strict=True)))
    return rows
