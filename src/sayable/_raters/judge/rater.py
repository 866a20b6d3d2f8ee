"""A prompted judge's part of a run."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from sayable._backends.openai.engine import HostedJudgeEngine
from sayable._backends.openai.probabilities import read_at_verdict
from sayable._backends.ray.engine import RayEngine
from sayable._core.backend import Engine, Result
from sayable._core.errors import InputError
from sayable._core.manifest import PromptExample, RaterInfo
from sayable._core.measures import RATING
from sayable._core.progress import Progress
from sayable._core.prompts import Prompt, Question
from sayable._core.ratings import ORIGINAL
from sayable._core.stimuli import Stimulus
from sayable._raters.cautions import context_limits, identical_conditions, unknown_tokens
from sayable._raters.judge.calibration import Calibration, Threshold
from sayable._raters.judge.checks import Checks
from sayable._raters.judge.local import LocalJudgeEngine
from sayable._raters.judge.rendering import Questions
from sayable._raters.judge.settings import HostedJudgeSpec, JudgeSpec, LocalJudgeSpec
from sayable._raters.judge.verdicts import Verdict, verdict
from sayable._raters.judge.watch import Watch
from sayable._raters.materials import Materials
from sayable._raters.rater import PLAN_COLUMNS, Rated, Resources, Row, ratings_frame, row_start
from sayable._store.results import Cache


@dataclass(frozen=True, slots=True)
class Trial:
    stimulus: Stimulus
    variant: str
    repeat: int
    key: str
    # What it is compared with, in a question about two sentences.
    second: Stimulus | None = None


class JudgeJob:
    """``writes`` is whether the model writes replies, which a read-out does not."""

    def __init__(self, study: Materials, name: str, spec: JudgeSpec, resources: Resources) -> None:
        self._study, self._name = study, name
        self._where = f"{study.source}, {'raters.' if study.rater_names else ''}{name}"
        self._questions = Questions(study, spec, self._where)
        self._prompts = self._questions.prompts
        self._spec = spec = _able_to_read(self._prompts, spec, self._where)
        self.writes = not (isinstance(spec, LocalJudgeSpec) and spec.mode == "read-out")
        self._cache = Cache(judge_engine(spec, resources), resources.store)
        self._trials = list(self._lay_out())
        self._calibration = None
        if spec.calibration is not None:
            self._calibration = Calibration(study, spec.calibration, resources.folder)
            self._calibration_keys = [
                self._cache.add(self._questions.about(stimulus, items=self._calibration.item_set))
                for stimulus in self._calibration.stimuli
            ]
        self._checks = Checks(study, spec, self._questions, resources.folder, self._cache.add)

    def _lay_out(self) -> Iterable[Trial]:
        about = self._questions.about
        for variant in self._prompts:
            for stimuli in self._study.stimuli.values():
                if variant != ORIGINAL or self._spec.reference is not None:
                    stimuli = [s for s in stimuli if s.item.id in self._study.subsample]
                # Shuffling one cue, say, is no variant, and would shrink the spread over variants.
                if variant != ORIGINAL and all(about(s, variant) == about(s) for s in stimuli):
                    continue
                for stimulus in (s for s in stimuli if s.item.text):
                    for repeat in range(self._spec.answers_per_question):
                        key = self._cache.add(about(stimulus, variant, repeat))
                        yield Trial(stimulus, variant, repeat, key)
        for stimulus in self._study.controls if self._spec.reference is None else ():
            for repeat in range(self._spec.answers_per_question):
                key = self._cache.add(about(stimulus, ORIGINAL, repeat))
                yield Trial(stimulus, ORIGINAL, repeat, key)

    def plan(self) -> pd.DataFrame:
        # A question that recurs is asked once, and counts where it first appears.
        places = dict.fromkeys(self._cache.requests, ("calibration", ORIGINAL))
        places |= self._checks.places()
        for trial in reversed(self._trials):
            places[trial.key] = (trial.stimulus.shown_as, trial.variant)
        cells = defaultdict(list)
        for key, place in places.items():
            cells[place].append(self._cache.requests[key])
        rows = []
        for place, questions in cells.items():
            estimate = self._cache.engine.estimate(questions)
            rows.append((self._name, *place, len(questions), estimate.tokens, estimate.cost))
        return pd.DataFrame(rows, columns=list(PLAN_COLUMNS))

    def prompts(self) -> tuple[PromptExample, ...]:
        # The example is the item with the shortest context, which a limit is least likely to cut.
        examples: dict[tuple[str, str], Trial] = {}
        sizes = {
            t.stimulus.item.id: len(t.stimulus.before) for t in self._trials if t.stimulus.before
        }
        for trial in sorted(self._trials, key=lambda t: sizes.get(t.stimulus.item.id, math.inf)):
            examples.setdefault((trial.stimulus.shown_as, trial.variant), trial)
        return tuple(
            PromptExample((self._name,), *place, question.system, question.user, question.opening)
            for place, trial in examples.items()
            for question in [self._cache.requests[trial.key]]
        )

    def cautions(self) -> tuple[str, ...]:
        original = (t for t in self._trials if t.variant == ORIGINAL)
        found = list(identical_conditions(self._name, ((t.stimulus, t.key) for t in original)))
        if self._calibration:
            found += self._calibration.cautions
        return (*found, *self._questions.cautions(self._name))

    def verify(self) -> None:
        self._cache.verify()

    def complete(self, progress: Progress) -> None:
        prompts = {trial.key: self._prompts[trial.variant] for trial in self._trials}
        watch = Watch(prompts, self._where, local=isinstance(self._spec, LocalJudgeSpec))
        watch.recall(self._cache.result)
        self._cache.complete(self._name, progress, watch.add)

    def collect(self) -> Rated:
        chosen = Threshold(self._spec.threshold)
        if self._calibration is not None:
            results = [self._result(key) for key in self._calibration_keys]
            verdicts = [verdict(result, self._prompts[ORIGINAL]) for result in results]
            chosen = self._calibration.threshold(verdicts, rater=self._name)
        results = [self._result(trial.key) for trial in self._trials]
        verdicts = [
            verdict(result, self._prompts[trial.variant], threshold=chosen.value)
            for trial, result in zip(self._trials, results, strict=True)
        ]
        replies = [
            self._reply(trial, found, result.data["text"])
            for trial, found, result in zip(self._trials, verdicts, results, strict=True)
            if "text" in result.data
        ]
        versions = Counter(
            " ".join(filter(None, (result.data["model"], result.data.get("fingerprint"))))
            for result in results
            if result.status != "error" and "model" in result.data
        )
        return Rated(
            ratings_frame(list(self._rows(verdicts))),
            replace(
                self._info(chosen, versions),
                competence=self._checks.competence(self._result, chosen.value),
                relabelled=self._checks.relabelled(self._result),
            ),
            self.prompts(),
            tuple(self._warnings(results, versions)),
            files={"replies": pd.DataFrame(replies)} if replies else {},
        )

    def _result(self, key: str) -> Result:
        result, question = self._cache.result(key), self._cache.requests[key]
        if isinstance(self._spec, HostedJudgeSpec) and "token" in result.data:
            prefilled = self._spec.prefill and bool(question.opening)
            if not read_at_verdict(result.data, question, prefilled=prefilled):
                return Result(result.status, result.data | {"logprobs": None})
        return result

    def _rows(self, verdicts: list[Verdict]) -> Iterator[Row]:
        for trial, found in zip(self._trials, verdicts, strict=True):
            repeat = str(trial.repeat + 1) if self._spec.answers_per_question > 1 else ""
            start = (*row_start(trial.stimulus), trial.variant, self._name, repeat)
            yield (*start, RATING, found.rating, found.status)
            yield from ((*start, measure, value, "ok") for measure, value in found.measures.items())

    def _reply(self, trial: Trial, found: Verdict, text: str) -> dict[str, object]:
        prompt = self._prompts[trial.variant]
        label = "" if found.rating is None else prompt.labels[found.rating - prompt.scale.low]
        asked = {"rater": self._name, "item": trial.stimulus.item.id}
        if trial.second:
            asked["second"] = trial.second.item.id
        return {
            **asked,
            "condition": trial.stimulus.shown_as,
            "variant": trial.variant,
            "repeat": trial.repeat + 1,
            "verdict": label,
            "status": found.status,
            "reply": text,
        }

    def _warnings(self, results: list[Result], versions: Counter[str]) -> Iterator[str]:
        checks = self._checks.places().keys() - {trial.key for trial in self._trials}
        asked = [*results, *map(self._result, checks)]
        if errors := Counter(r.data.get("error", "") for r in asked if r.status == "error"):
            yield (
                f"{self._name}: {errors.total():,} requests failed, most often with: "
                f"{errors.most_common(1)[0][0]}"
            )
        if len(versions) > 1:
            counts = ", ".join(f"{name} ({count:,})" for name, count in versions.most_common(5))
            yield f"{self._name}: {len(versions)} versions of the model answered: {counts}."
        yield from unknown_tokens(self._name, sum(bool(r.data.get("unknown")) for r in results))

    def _info(self, chosen: Threshold, versions: Counter[str]) -> RaterInfo:
        spec, prompt, threshold = self._spec, self._prompts[ORIGINAL], chosen.value
        if not self.writes:
            manner = "its answer was read from the probabilities of the labels"
            if prompt.opening:
                manner += " after a forced opening of the reply"
        else:
            greedy = "greedy " if isinstance(spec, LocalJudgeSpec) else ""
            manner = f"its {greedy}reply was parsed strictly"
            if prompt.pattern:
                manner += f", by the pattern {prompt.pattern}"
        served = f", served as {versions.most_common(1)[0][0]}" if versions else ""
        method = (
            f"{self._name} ({spec.model}{served}) was given the prompt {prompt.name}, and {manner}."
        )
        signature = f"{self._cache.engine.signature}|prompt:{prompt.name}"
        if prompt.examples:
            method += f" {len(prompt.examples)} worked examples came before each question."
        method += context_limits(self._study.conditions, spec.context_tokens)
        if spec.context_tokens is not None:
            signature += f"|context:{spec.context_tokens}"
        if threshold is not None:
            signature += f"|threshold:{threshold:.6g}"
            method += (
                f" A sentence counted as accepted where p_acceptable reached {threshold:.4g}, one "
                f"threshold for all conditions, {chosen.how}."
            )
        return RaterInfo(
            name=self._name,
            kind="prompt",
            model=spec.model,
            signature=signature,
            method=method,
            scale=prompt.scale,
            threshold=threshold,
            reference=spec.reference,
            calibration_accuracy=chosen.accuracy,
            calibration_auc=chosen.auc,
        )


def _able_to_read(prompts: Mapping[str, Prompt], spec: JudgeSpec, where: str) -> JudgeSpec:
    """A pattern is looked for in a written reply, so a local judge must write one."""
    original, patterned = prompts[ORIGINAL], [p for p in prompts.values() if p.pattern]
    if spec.threshold or spec.calibration:
        if not original.scale.binary:
            raise InputError(
                f"{where}: a threshold needs a prompt with two labels, and {original.name!r} has "
                f"{len(original.labels)}. Remove it, and analyse expected_rating instead."
            )
        if not all(prompt.opening for prompt in patterned):
            raise InputError(
                f"{where}: a pattern gives no p_acceptable for a threshold. Remove one."
            )
    if not (patterned and isinstance(spec, LocalJudgeSpec) and spec.mode == "read-out"):
        return spec
    # A variant must not change how the original is read.
    if "mode" in spec.model_fields_set or not original.pattern:
        raise InputError(f'{where}: a pattern needs a written reply. Set mode = "generate".')
    return spec.model_copy(update={"mode": "generate"})


def judge_engine(spec: JudgeSpec, resources: Resources) -> Engine[Question]:
    if isinstance(spec, LocalJudgeSpec):
        engine = LocalJudgeEngine(resources.model(spec), spec)
        if spec.ray is None:
            return engine
        return RayEngine(engine, spec, engine.model.source, text=lambda q: f"{q.system}\n{q.user}")
    assert isinstance(spec, HostedJudgeSpec)
    return HostedJudgeEngine(spec, resources.store, resources.budget)
