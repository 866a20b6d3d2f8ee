"""From what a judge gave to the measures of the ratings table.

Whatever the back end, a judge's ``Result.data`` may hold:

- ``text``: the reply, where the model wrote one;
- ``logprobs``: each label's natural log probability with its spellings added up, or null for a
  label that the back end did not report;
- ``context_dropped``: the tokens of context that were cut;
- ``unknown``, if any: the tokens of the user's message that the tokenizer cannot write;
- ``trained``, only beside labels that hold little: whether a local model can go on counting, which
  one of random weights cannot;
- ``error``: what went wrong, where the status is not ``ok``.
"""

import math
from dataclasses import dataclass, field

from sayable._backends.parsing import parse_reply
from sayable._core.backend import Result
from sayable._core.measures import CONTEXT_DROPPED, EXPECTED_RATING, LABEL_SHARE, P_ACCEPTABLE
from sayable._core.prompts import Prompt
from sayable._core.ratings import Status


@dataclass(frozen=True, slots=True)
class Verdict:
    """``status`` is that of the rating. Other measures can exist where the rating does not."""

    status: Status
    rating: int | None = None
    measures: dict[str, float] = field(default_factory=dict)


def verdict(result: Result, prompt: Prompt, *, threshold: float | None = None) -> Verdict:
    """The rating is the written one, or else the likeliest label.

    A threshold on ``p_acceptable`` takes the place of both.
    """
    if result.status != "ok":
        return Verdict(result.status)
    # Where the answer comes late in the reply, the first token's probabilities are not its own.
    late = prompt.pattern and not prompt.opening
    shares, label_share = _normalised([] if late else result.data.get("logprobs") or [])
    measures = _measures(shares, label_share, prompt) if shares else {}
    if CONTEXT_DROPPED in result.data:
        measures[CONTEXT_DROPPED] = result.data[CONTEXT_DROPPED]
    if threshold is not None:
        index = int(measures[P_ACCEPTABLE] >= threshold) if shares else None
    elif "text" in result.data:
        index = parse_reply(
            result.data["text"], prompt.labels, opening=prompt.opening, pattern=prompt.pattern
        )
    else:
        index = shares.index(max(shares)) if shares else None
    if index is None:
        return Verdict("unparsed", None, measures)
    return Verdict("ok", prompt.scale.low + index, measures)


def _normalised(logprobs: list[float | None]) -> tuple[list[float], float]:
    known = [value for value in logprobs if value is not None]
    if not known:
        return [], 0.0
    top = max(known)
    weights = [0.0 if value is None else math.exp(value - top) for value in logprobs]
    total = sum(weights)
    return [weight / total for weight in weights], min(1.0, total * math.exp(top))


def _measures(shares: list[float], label_share: float, prompt: Prompt) -> dict[str, float]:
    half, odd = divmod(len(shares), 2)
    # The midpoint of a scale is as acceptable as not.
    upper = sum(shares[half + odd :]) + odd * shares[half] / 2
    measures = {P_ACCEPTABLE: upper, LABEL_SHARE: label_share}
    if not prompt.scale.binary:
        points = zip(prompt.scale.points, shares, strict=True)
        measures[EXPECTED_RATING] = sum(point * share for point, share in points)
    return measures
