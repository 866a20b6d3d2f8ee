"""The errors that users see. A message says where, what, and how to fix it."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 20


class SayableError(Exception):
    """Base of every error that sayable raises on purpose."""


class InputError(SayableError):
    """A file, setting or argument cannot be used. The command line exits with 2."""


class StoppedError(SayableError):
    """Work stopped early and what had finished is kept. The command line exits with 1."""


def nearest(wrong: str, known: Iterable[str]) -> str | None:
    names = {name.casefold(): name for name in known}
    # Swapped letters are the commonest slip, and difflib ranks them below a dropped one.
    swapped = [name for name in names if sorted(name) == sorted(wrong.casefold())]
    found = get_close_matches(wrong.casefold(), swapped or names, n=1)
    return names[found[0]] if found else None


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists the known ones."""
    names = {name.casefold(): name for name in known}.values()
    if (name := nearest(wrong, names)) is not None:
        return f"Did you mean {name!r}?"
    listed = [repr(name) for name in names]
    more = ", ..." if len(listed) > _MOST_LISTED else ""
    return f"Choose from {', '.join(listed[:_MOST_LISTED])}{more}." if listed else "There are none."
