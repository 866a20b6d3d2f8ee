"""A predictor's part of a run."""

from collections.abc import Callable

import pandas as pd

from sayable._core.manifest import PromptExample, RaterInfo
from sayable._core.progress import Progress
from sayable._core.ratings import ACCEPTABILITY, ORIGINAL
from sayable._run.engines import Resources
from sayable._run.evidence import has_context
from sayable._run.job import PLAN_COLUMNS, Rated, ratings_frame, row_start
from sayable._run.predictor import Predicting
from sayable._scorers.passages import Passage, passage
from sayable._study.predictors import PredictorSpec
from sayable._study.study import Study


class PredictorJob:
    def __init__(self, study: Study, name: str, spec: PredictorSpec, resources: Resources) -> None:
        self._study, self._name, self._predicting = study, name, Predicting(spec, resources)
        self._stimuli = [stimulus for stimuli in study.stimuli.values() for stimulus in stimuli]
        self._found = pd.DataFrame()

    def plan(self) -> pd.DataFrame:
        """Most of the work is on the sentence alone, so it counts under the first condition."""
        texts = list(dict.fromkeys(item.text for item in self._study.items))
        first, tokens = self._study.conditions[0].name, self._predicting.evidence.tokens(texts)
        row = (self._name, first, ORIGINAL, len(texts), tokens, None)
        return pd.DataFrame([row], columns=list(PLAN_COLUMNS))

    def prompts(self) -> tuple[PromptExample, ...]:
        return ()

    def cautions(self) -> tuple[str, ...]:
        found, name = [], self._name
        if cued := self._conditions(lambda shown: bool(shown.prefix)):
            found.append(f"{name} reads no cue or prefix, so those of {cued} cannot move it.")
        if self._predicting.predictor.in_context and (shown := self._conditions(has_context)):
            found.append(
                f"{name} was fitted to how people's ratings change in a real context, and reads "
                f"only the text before. Its changes under {shown} mostly repeat that, and are no "
                "evidence of an effect in these items."
            )
        return tuple(found)

    def _conditions(self, test: Callable[[Passage], bool]) -> str:
        return ", ".join(dict.fromkeys(s.condition.name for s in self._stimuli if test(passage(s))))

    def verify(self) -> None:
        self._predicting.evidence.verify()

    def complete(self, progress: Progress) -> None:
        passages = [passage(stimulus) for stimulus in self._stimuli]
        self._found = self._predicting.predict(
            passages, lambda task, done, total: progress(f"{self._name}, {task}", done, total)
        )

    def collect(self) -> Rated:
        name, predicting = self._name, self._predicting
        rows = [
            (*row_start(stimulus), ORIGINAL, name, "", ACCEPTABILITY, row.acceptability, row.status)
            for stimulus, row in zip(self._stimuli, self._found.itertuples(), strict=True)
        ]
        method = f"{name} {predicting.method}."
        info = RaterInfo(name, "predictor", predicting.name, predicting.signature, method)
        warnings = tuple(f"{name}: {warning}" for warning in predicting.warnings)
        return Rated(ratings_frame(rows), info, warnings=warnings)
