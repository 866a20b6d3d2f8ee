"""Stopping a judge early whose answers cannot be read as its prompt is set up."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from statistics import median

from sayable._core.backend import Result
from sayable._core.errors import InputError
from sayable._core.measures import LABEL_SHARE
from sayable._core.prompts import Prompt
from sayable._core.wording import listed, percent
from sayable._raters.judge.verdicts import verdict

_ENOUGH = 16
NEXT_TO_NONE = 0.05
"""Of all probability. What is read from labels that hold less is not the model's answer."""
# Labels other than the default 0 and 1 are the user's own choice, and are doubted less readily.
_NEXT_TO_NONE_IF_CHOSEN = 0.001


class Watch:
    """``prompts`` has each request's by its key. ``keys`` are those that are worth a look.

    A pattern is tried on each reply as it comes, since one that takes too long raises.
    """

    def __init__(self, prompts: Mapping[str, Prompt], where: str) -> None:
        self._prompts, self._where = prompts, where
        distinct = {prompt.name: prompt for prompt in prompts.values()}
        self._doubted = {name for name, one in distinct.items() if not _names_its_labels(one)}
        self._asked = Counter(prompt.name for prompt in prompts.values())
        self._shares: dict[str, list[float | None]] = defaultdict(list)
        self.keys = [key for key, prompt in prompts.items() if prompt.name in self._doubted]

    def add(self, results: Mapping[str, Result]) -> None:
        for key, result in results.items():
            prompt = self._prompts.get(key)
            if prompt and result.status == "ok":
                if prompt.name in self._doubted:
                    self._weigh(prompt, result)
                elif prompt.pattern:
                    verdict(result, prompt)

    def _weigh(self, prompt: Prompt, result: Result) -> None:
        found, shares = verdict(result, prompt), self._shares[prompt.name]
        if "text" in result.data and found.status == "ok":
            self._doubted.remove(prompt.name)
            return
        shares.append(found.measures.get(LABEL_SHARE))
        if len(shares) < min(_ENOUGH, self._asked[prompt.name]):
            return
        self._doubted.remove(prompt.name)
        if known := [share for share in shares if share is not None]:
            least = NEXT_TO_NONE if prompt.labels == ("0", "1") else _NEXT_TO_NONE_IF_CHOSEN
            if (share := median(known)) < least:
                self._refuse(prompt, f"they hold {percent(share)}% of the model's probability")
        elif self._asked[prompt.name] > _ENOUGH:
            sign = f"none of the first {_ENOUGH} replies gave one"
            self._refuse(prompt, f"{sign} (the last was {result.data.get('text', '')[:60]!r})")

    def _refuse(self, prompt: Prompt, sign: str) -> None:
        raise InputError(
            f"{self._where}: prompt {prompt.name!r} is read on the labels {listed(prompt.labels)}, "
            f"but it does not name them, and {sign}. Give the answers that it asks for as labels, "
            'worst first: labels = ["no", "yes"], or --labels no,yes.'
        )


def _names_its_labels(prompt: Prompt) -> bool:
    """Both ends will do, as in "from 1 to 7"."""
    replies = (example.reply for example in prompt.examples)
    text = "\n".join([prompt.system, prompt.user, *prompt.instructions.values(), *replies])
    # Not \b, which finds no word in a script without spaces, and finds two in "1.0".
    return all(
        re.search(rf"(?<![a-z0-9])(?<!\d\.){re.escape(label)}(?![a-z0-9]|\.\d)", text, re.I)
        for label in (prompt.labels[0], prompt.labels[-1])
    )
