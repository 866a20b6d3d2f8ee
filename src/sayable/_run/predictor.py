"""A stored predictor and the models that it asks, which together give the predictions."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from sayable._core.progress import Progress
from sayable._core.ratings import ACCEPTABILITY
from sayable._predictors.language import seems_foreign
from sayable._predictors.predictor import level_path, read_predictor
from sayable._predictors.sources import DEFAULT_LEVEL, Source
from sayable._run.engines import Resources
from sayable._run.evidence import Evidence, has_context
from sayable._scorers.passages import Passage
from sayable._study.predictors import PredictorSpec


class Predicting:
    def __init__(self, spec: PredictorSpec, resources: Resources) -> None:
        level = spec.level or DEFAULT_LEVEL
        path = resources.folder / Path(spec.path).expanduser() if spec.path else level_path(level)
        self.name, self.predictor = path.stem, read_predictor(path)
        self.evidence = Evidence(self.predictor.sources, resources, device=spec.device)
        self.warnings: list[str] = []

    @property
    def signature(self) -> str:
        models = "|".join(f"{s.model}@{s.revision or ''}"[: len(s.model) + 9] for s in self._models)
        return f"predictor:{self.name}@{self.predictor.digest}|{models}"

    @property
    def method(self) -> str:
        (low, high), models = self.predictor.scale, dict.fromkeys(s.model for s in self._models)
        return (
            f"predicted people’s mean rating from {low:g} to {high:g} by a regression over the "
            f"outputs of {', '.join(models)}, fitted to {self.predictor.provenance.ratings}"
        )

    def predict(self, passages: Sequence[Passage], progress: Progress) -> pd.DataFrame:
        """``acceptability``, ``low``, ``high`` and ``status`` for each passage."""
        alone = self.predictor.in_context is None
        read = [Passage(passage.text) for passage in passages] if alone else passages
        features, statuses = self.evidence.gather(read, progress)
        values = pd.DataFrame(
            self.predictor.predict(features), columns=[ACCEPTABILITY, "low", "high"]
        )
        found = values.assign(status=statuses)
        found.loc[found["status"] != "ok", values.columns] = float("nan")
        self.warnings = self._cautions(
            [p for p, s in zip(passages, statuses, strict=True) if s == "ok"]
        )
        return found

    @property
    def _models(self) -> list[Source]:
        sources = self.evidence.sources
        return [*sources.scorers.values(), *sources.judges.values()]

    def _cautions(self, passages: list[Passage]) -> list[str]:
        cautions, texts = [], {passage.text for passage in passages}
        if fitted := self.predictor.count_fitted(texts):
            cautions.append(
                f"The predictor was fitted to ratings of {fitted:,} of these sentences, so it "
                "agrees with those ratings better than it would with new ones."
            )
        if self.predictor.in_context is None and any(map(has_context, passages)):
            cautions.append("The predictor was fitted without context, and ignores it.")
        if foreign := sorted(filter(seems_foreign, texts)):
            cautions.append(
                f"The predictor is for English, which {len(foreign):,} of the sentences may not "
                f"be, such as {foreign[0][:60]!r}. Do not rely on their values."
            )
        return cautions
