"""A probability scorer's part of a run."""

from collections import defaultdict

import pandas as pd

from sayable._core.manifest import PromptExample, RaterInfo
from sayable._core.progress import Progress
from sayable._core.ratings import CONTEXT_DROPPED, ORIGINAL, PROBABILITY_MEASURES
from sayable._run.cautions import context_limits, identical_conditions
from sayable._run.engines import Resources
from sayable._run.job import PLAN_COLUMNS, Rated, Row, ratings_frame, row_start
from sayable._run.scorer import Scorer
from sayable._scorers.passages import passage
from sayable._study.models import ScorerSpec
from sayable._study.study import Study


class ScorerJob:
    def __init__(self, study: Study, name: str, spec: ScorerSpec, resources: Resources) -> None:
        self._name, self._spec, self._conditions = name, spec, study.conditions
        self._scorer = Scorer(spec, resources, language=spec.language or study.file.items.language)
        self._work = self._scorer.work
        self._trials = [
            (stimulus, self._work.add(passage(stimulus, context_tokens=spec.context_tokens)))
            for stimuli in study.stimuli.values()
            for stimulus in stimuli
        ]

    def plan(self) -> pd.DataFrame:
        # A passage that recurs is scored once, and counts where it first appears.
        conditions = {key: stimulus.condition.name for stimulus, key in reversed(self._trials)}
        cells = defaultdict(list)
        for key, request in self._work.requests.items():
            cells[conditions[key]].append(request)
        rows = [
            (self._name, name, ORIGINAL, len(cell), self._work.engine.estimate(cell).tokens, None)
            for name, cell in cells.items()
        ]
        return pd.DataFrame(rows, columns=list(PLAN_COLUMNS))

    def prompts(self) -> tuple[PromptExample, ...]:
        """Only a cue is wording of ours, so only conditions with one have an example."""
        examples = {}
        for stimulus, key in self._trials:
            shown, name = self._work.requests[key], stimulus.condition.name
            if shown.prefix and name not in examples:
                text = " ".join(filter(None, (shown.prefix, shown.before, shown.text)))
                examples[name] = PromptExample((self._name,), name, ORIGINAL, "", text)
        return tuple(examples.values())

    def cautions(self) -> tuple[str, ...]:
        return identical_conditions(self._name, self._trials)

    def verify(self) -> None:
        self._work.verify()

    def complete(self, progress: Progress) -> None:
        self._scorer.complete(self._name, progress)

    def collect(self) -> Rated:
        rows: list[Row] = []
        for stimulus, key in self._trials:
            status, values = self._scorer.measures(key)
            names = [*PROBABILITY_MEASURES]
            names += [CONTEXT_DROPPED] if values and stimulus.condition.context != "none" else []
            start = (*row_start(stimulus), ORIGINAL, self._name, "")
            rows += [(*start, name, values.get(name), status) for name in names]
        scorer, spec = self._scorer, self._spec
        limits = context_limits(self._conditions, spec.context_tokens)
        method = f"{self._name} ({spec.model}) {scorer.method}.{limits}"
        info = RaterInfo(self._name, "probability", spec.model, scorer.signature, method)
        return Rated(ratings_frame(rows), info, self.prompts(), scorer.warnings(self._name))
