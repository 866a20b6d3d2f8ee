"""Noticing replies that arrive, and are billed, but say less than the study needs."""

import logging
from collections.abc import Iterable

from sayable._core.backend import Result
from sayable._core.errors import StoppedError
from sayable._judges.hosted.dialect import Dialect
from sayable._judges.hosted.stopping import where
from sayable._judges.parsing import after_thinking
from sayable._study.hosted import HostedJudgeSpec

_log = logging.getLogger(__name__)

_TRIAL_REPLIES = 20
_WORTH_STOPPING = 100
_MORE_ROOM = "Raise max_tokens, or turn the model's reasoning off."


class Tally:
    def __init__(self, spec: HostedJudgeSpec, expected: int) -> None:
        self._spec, self._expected = spec, expected
        self._replies = self._cut_short = self._with_probabilities = 0

    def add(self, results: Iterable[Result]) -> None:
        for result in results:
            if result.status == "ok":
                self._replies += 1
                self._with_probabilities += "logprobs" in result.data
                said = (after_thinking(result.data["text"]) or "").strip()
                self._cut_short += result.data["finish_reason"] == "length" and not said
        left = self._expected - self._replies
        if self._replies < _TRIAL_REPLIES or left < _WORTH_STOPPING or self._spec.batch:
            return
        if self._cut_short == self._replies:
            raise StoppedError(
                f"{where(self._spec)}: the first {self._replies} replies all ran out of tokens "
                f"before they gave an answer. {_MORE_ROOM}"
            )
        if (self._spec.threshold or self._spec.calibration) and not self._with_probabilities:
            raise StoppedError(
                f"{where(self._spec)}: none of the first {self._replies} replies came with the "
                "labels' probabilities, which a threshold needs. Remove the threshold or "
                "calibration, or use a server that gives log probabilities."
            )

    def report(self, dialect: Dialect, *, cost: float) -> None:
        name, replies = where(self._spec), f"{self._replies:,}"
        if self._cut_short:
            _log.warning(
                f"{name}: {self._cut_short:,} of {replies} replies reached {dialect.max_tokens:,} "
                f"tokens before they gave an answer. {_MORE_ROOM}"
            )
        if dialect.top_logprobs and (without := self._replies - self._with_probabilities):
            _log.info(f"{name}: {without:,} of {replies} replies gave no p_acceptable.")
        if cost:
            _log.info(f"{name}: this run cost {cost:,.4f} at the study's prices.")
