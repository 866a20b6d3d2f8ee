"""A judge whose model this process loads."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sayable._backends.runner import Query, Tokens
from sayable._backends.transformers.corrections import may_have_opened_wrongly, was_miscomputed
from sayable._backends.transformers.model import LazyModel
from sayable._core.backend import Estimate, Result
from sayable._core.errors import InputError
from sayable._core.prompts import Question
from sayable._raters.judge.chat import ChatFormat, LabelTokens
from sayable._raters.judge.settings import LocalJudgeSpec
from sayable._raters.judge.watch import NEXT_TO_NONE

# Questions tokenised at once: enough to fill batches, few enough to keep memory flat.
_CHUNK = {"read-out": 2048, "generate": 128}
_COUNTING = Question("", "Count from 1 to 9.", "1, 2, 3, 4, 5, 6,", ("7", "8"))


@dataclass(frozen=True, slots=True)
class _Prepared:
    key: str
    question: Question
    user: str
    tokens: Tokens
    dropped: int


class LocalJudgeEngine:
    def __init__(self, model: LazyModel, spec: LocalJudgeSpec) -> None:
        self.model, self._spec = model, spec
        self._labels: dict[tuple[str, tuple[str, ...]], LabelTokens] = {}

    @property
    def identity(self) -> dict[str, Any]:
        identity = {"engine": "judge", **self.model.identity, "mode": self._spec.mode}
        if self._spec.mode == "generate":
            identity["max_tokens"] = self._spec.max_tokens
        if self._spec.merge_system:
            identity["merge_system"] = True
        return identity

    @property
    def signature(self) -> str:
        merged = "|merge-system" if self._spec.merge_system else ""
        return f"{self.model.signature}|{self._spec.mode}{merged}"

    def verify(self, requests: Sequence[Question]) -> None:
        self.model.verify()
        self._verify_prompts(requests)

    def estimate(self, requests: Sequence[Question]) -> Estimate:
        self._verify_prompts(requests)
        prepared = (self._prepare("", question) for question in requests)
        return Estimate(sum(len(ready.tokens) for ready in prepared if ready))

    def answer(self, requests: Mapping[str, Question]) -> Iterator[dict[str, Result]]:
        # In this order, neighbours share the longest prefixes.
        keys = sorted(
            requests,
            key=lambda key: (requests[key].system, requests[key].examples, requests[key].user),
        )
        size = _CHUNK[self._spec.mode]
        with self.model.computing():
            # First, since a runner cannot take a question in the middle of others.
            if self.model.trained is None:
                self.model.trained = self._can_count()
            for start in range(0, len(keys), size):
                chunk = {
                    key: self._prepare(key, requests[key]) for key in keys[start : start + size]
                }
                if unfit := [key for key, ready in chunk.items() if ready is None]:
                    reason = f"the prompt exceeds the model's {self.model.checkpoint.window} tokens"
                    yield dict.fromkeys(unfit, Result("too_long", {"error": reason}))
                if fitting := [ready for ready in chunk.values() if ready]:
                    ask = self._generate if self._spec.mode == "generate" else self._read_out
                    yield from ask(fitting)

    def was_wrong(self) -> bool:
        suspect = may_have_opened_wrongly(self.model.source)
        return (suspect and bool(self._format.reply_lead)) or was_miscomputed(self.model)

    def release(self) -> None:
        self.model.release()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_format"}

    @cached_property
    def _format(self) -> ChatFormat:
        if self.model.checkpoint.architecture == "masked":
            raise InputError(
                f"{self._spec.model!r} is a masked model, which cannot answer a prompt. Choose a "
                'chat model, or measure this one with `sayable score` or kind = "probability".'
            )
        return ChatFormat(
            self.model.checkpoint, self.model.vocabulary, merge_system=self._spec.merge_system
        )

    def _can_count(self) -> bool:
        try:
            ready = self._prepare("", _COUNTING)
        except InputError:
            # Its tokenizer has no digits.
            return False
        if ready is None:
            return False
        (results,) = self._read_out([ready])
        seven = results[""].data.get("logprobs", [None])[0]
        return seven is not None and math.exp(seven) >= NEXT_TO_NONE

    def _verify_prompts(self, requests: Sequence[Question]) -> None:
        for question in {(q.opening, q.labels): q for q in requests}.values():
            self._label_tokens(question)

    def _label_tokens(self, question: Question) -> LabelTokens:
        kind, vocabulary = (question.opening, question.labels), self.model.vocabulary
        if kind not in self._labels:
            lead = self._format.render("", "A question.", question.opening)
            forced: Tokens = ()
            if self._format.encodes:
                lead, forced = question.opening, vocabulary.encode(question.opening).ids
            self._labels[kind] = LabelTokens(vocabulary, question.labels, lead=lead, forced=forced)
        return self._labels[kind]

    def _prepare(self, key: str, question: Question) -> _Prepared | None:
        """Tokenise, cutting context from its far end until the prompt fits. None if it cannot."""
        reply = max(map(len, self._label_tokens(question).continuations))
        reply = max(reply, self._spec.max_tokens) if self._spec.mode == "generate" else reply
        room = self.model.checkpoint.window - (0 if self._format.encodes else reply)
        limit = question.context_tokens
        sides = [question.user[slice(*span)] for span in (question.before, question.after) if span]
        while True:
            user, dropped = question.with_context(limit, self._token_spans)
            tokens = self._format.tokens(question.system, user, question.opening, question.examples)
            if len(tokens) <= room:
                return _Prepared(key, question, user, tokens, dropped)
            if not sides or limit == 0:
                return None
            lengths = [len(self._token_spans(side)) for side in sides]
            longest = max(lengths) if limit is None else min(limit, max(lengths))
            limit = max(0, longest - math.ceil((len(tokens) - room) / len(sides)))

    def _token_spans(self, text: str) -> Sequence[tuple[int, int]]:
        return self.model.vocabulary.encode(text).spans

    def _read_out(self, prepared: Sequence[_Prepared]) -> Iterator[dict[str, Result]]:
        queries = [Query(p.tokens, self._label_tokens(p.question).continuations) for p in prepared]
        for answers in self.model.runner.logprobs(queries):
            yield {prepared[n].key: self._result(prepared[n], a) for n, a in answers.items()}

    def _result(self, ready: _Prepared, answer: list[list[float]]) -> Result:
        if any(math.isnan(value) for values in answer for value in values):
            return Result("error", {"error": "the model gave NaN; try a more precise dtype"})
        data: dict[str, Any] = {"logprobs": self._label_tokens(ready.question).logprobs(answer)}
        if sum(math.exp(value) for value in data["logprobs"] if value is not None) < NEXT_TO_NONE:
            data["trained"] = self.model.trained
        if ready.question.has_context:
            data["context_dropped"] = ready.dropped
        vocabulary = self.model.vocabulary
        if vocabulary.count_unknown(ready.tokens):
            data["unknown"] = vocabulary.count_unknown(vocabulary.encode(ready.user).ids)
        return Result("ok", data)

    def _generate(self, prepared: Sequence[_Prepared]) -> Iterator[dict[str, Result]]:
        """The written reply decides; the read-out gives ``p_acceptable`` beside it."""
        prompts = [
            self._format.tokens(p.question.system, p.user, "", p.question.examples)
            for p in prepared
        ]
        for replies in self.model.runner.generate(prompts, self._spec.max_tokens):
            texts = {prepared[n].key: self.model.vocabulary.decode(r) for n, r in replies.items()}
            for results in self._read_out([prepared[n] for n in replies]):
                yield {
                    key: Result(result.status, {**result.data, "text": texts[key]})
                    for key, result in results.items()
                }
