"""Stopping a judge early whose answers cannot be read as its prompt is set up."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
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
# Labels that the user chose, or that the prompt names, are doubted less readily than 0 and 1.
_NEXT_TO_NONE_IF_CHOSEN = 0.001


class Watch:
    """``prompts`` has each request's by its key. Each prompt's first answers are weighed.

    A pattern is tried on each reply as it comes, since one that takes too long raises.
    """

    def __init__(self, prompts: Mapping[str, Prompt], where: str, *, local: bool) -> None:
        self._prompts, self._where = prompts, where
        # Users test a pipeline with random weights, which no choice of labels would suit.
        self._trained = not local
        self._asked = Counter(prompt.name for prompt in prompts.values())
        self._doubted = set(self._asked)
        self._shares: dict[str, list[float | None]] = defaultdict(list)

    def recall(self, stored: Callable[[str], Result]) -> None:
        """Weighs an earlier run's answers, so that a run that was stopped asks no more."""
        for key, prompt in self._prompts.items():
            if prompt.name in self._doubted:
                self.add({key: stored(key)})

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
        self._trained |= result.data.get("trained", False)
        if len(shares) < min(_ENOUGH, self._asked[prompt.name]):
            return
        self._doubted.remove(prompt.name)
        if known := [share for share in shares if share is not None]:
            self._weigh_share(prompt, median(known))
        elif self._asked[prompt.name] > _ENOUGH and not _names_its_labels(prompt):
            sign = f"none of the first {_ENOUGH} replies gave one"
            last = result.data.get("text", "")[:60]
            raise self._unnamed(prompt, f"{sign} (the last was {last!r})")

    def _weigh_share(self, prompt: Prompt, share: float) -> None:
        named = _names_its_labels(prompt)
        chosen = named or prompt.labels != ("0", "1")
        if share >= (_NEXT_TO_NONE_IF_CHOSEN if chosen else NEXT_TO_NONE):
            return
        sign = f"they hold {percent(share)}% of the model's probability"
        if not named:
            raise self._unnamed(prompt, sign)
        if self._trained:
            raise InputError(
                f"{self._read_on(prompt)}, but {sign}, so they are not what it would answer. See "
                "what it writes with `sayable judge --mode generate --replies`. Then give those "
                "answers as labels (--labels), or the words before them as the prompt's opening."
            )

    def _unnamed(self, prompt: Prompt, sign: str) -> InputError:
        return InputError(
            f"{self._read_on(prompt)}, but it does not name them, and {sign}. Give the answers "
            'that it asks for as labels, worst first: labels = ["no", "yes"], or --labels no,yes.'
        )

    def _read_on(self, prompt: Prompt) -> str:
        return (
            f"{self._where}: prompt {prompt.name!r} is read on the labels {listed(prompt.labels)}"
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
