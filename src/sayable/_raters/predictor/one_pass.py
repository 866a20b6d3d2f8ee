"""Predictors of format 2: a head over a frozen encoder, which reads each sentence once."""

import hashlib
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, model_validator

from sayable._backends.transformers.encoder import States, Tuning
from sayable._raters.predictor.adapting import Adaptation, fit_adaptation
from sayable._raters.predictor.encoding import ALONE, EncoderReader, EncoderSource, Summary
from sayable._raters.predictor.head import OUTPUTS, Head, Network, unpacked
from sayable._raters.predictor.intervals import with_intervals
from sayable._raters.predictor.predictor import IN_CONTEXT, Predictor, Reader, Sample
from sayable._raters.predictor.spelling import plain
from sayable._raters.rater import Resources
from sayable._stats.bootstrap import Floats, Rows

_CORRECTIONS, _STATE = ("correction.alone", "correction.context"), "state."


class OnePassPredictor(Predictor):
    """Intervals are widened by the factor that ``languages`` gives for a measured language, or by
    ``other_languages``, without which no other is read; and by ``examples`` for a sentence that
    is like a short example."""

    format: int = 2
    encoder: EncoderSource
    languages: dict[str, PositiveFloat] = Field(min_length=1)
    other_languages: PositiveFloat | None = None
    examples: PositiveFloat = 1
    alone: Adaptation
    in_context: Adaptation | None = None
    head: Head

    @model_validator(mode="after")
    def _weights_fit_the_states(self) -> Self:
        for weights in self._corrections():
            if len(weights) != self.head.width or not np.isfinite(weights).all():
                raise ValueError("its weights are damaged. Restore the file, or fit again")
        return self

    @property
    def method(self) -> str:
        return "a small network over the hidden states of"

    @property
    def tuning(self) -> Tuning | None:
        return None

    @staticmethod
    def spelt(text: str) -> str:
        return plain(text)

    @property
    def rates_in_context(self) -> bool:
        return self.in_context is not None

    @property
    def measured_languages(self) -> Sequence[str]:
        return list(self.languages)

    @property
    def multilingual(self) -> bool:
        return self.other_languages is not None

    @property
    def inherited_sentences(self) -> Sequence[str]:
        """The hashes of the sentences whose ratings still count after ``refitted``."""
        return self.provenance.sentences.split()

    def reader(
        self, resources: Resources, *, device: str, language: str, to_fit: bool = False
    ) -> Reader:
        """A fit needs each sentence's mean state. For a prediction, the store keeps only the two
        corrections that come of it, which are hundreds of times smaller."""
        network, width, name = Network(self.head), self.head.width, self.head.model_dump_json()
        corrections = np.array(self._corrections(), dtype=float)

        def summary(states: States) -> Floats:
            mean = states.mean(axis=0, dtype=float)
            return np.concatenate([network(states), mean if to_fit else corrections @ mean])

        if to_fit:
            columns = [f"{_STATE}{n}" for n in range(width)]
        else:
            columns, name = list(_CORRECTIONS), name + corrections.tobytes().hex()
        kept = Summary(hashlib.sha256(name.encode()).hexdigest(), summary, width)
        return EncoderReader(
            self.encoder,
            kept,
            [*OUTPUTS, *columns],
            resources,
            device=device,
            tuning=self.tuning,
            spelt=self.spelt,
            also_alone=to_fit,
        )

    def shares(self, features: pd.DataFrame, language: str) -> Floats:
        widening = self.languages.get(language) or self.other_languages or 1

        def adapted(by: Adaptation, n: int, prefix: str) -> Floats:
            rating, example = (features[prefix + name].to_numpy(dtype=float) for name in OUTPUTS)
            correction = (
                _states(features, prefix) @ self._corrections()[n]
                if to_fit
                else features[_CORRECTIONS[n]].to_numpy()
            )
            expected = (by.intercept + by.slope * rating + correction).clip(0, 1)
            return with_intervals(
                expected, by.bands, widening * (1 + (self.examples - 1) * example)
            )

        to_fit = _CORRECTIONS[0] not in features
        alone = adapted(self.alone, 0, ALONE if to_fit else "")
        if self.in_context is None:
            return alone
        given = features[IN_CONTEXT].to_numpy()[:, None]
        return np.where(given, adapted(self.in_context, 1, ""), alone)

    def refitted(self, sample: Sample, reader: Reader, *, language: str, seed: int) -> Self:
        """This one, adapted to ``sample``, whose features are from a reader ``to_fit``."""

        def adaptation(ratings: Floats, rows: Rows, prefix: str) -> Adaptation | None:
            if len(set(groups := sample.groups[rows])) < 2:
                return None
            features = sample.features.iloc[rows]
            ours, states = (
                features[f"{prefix}rating"].to_numpy(dtype=float),
                _states(features, prefix),
            )
            return fit_adaptation(ours, states, ratings[rows], groups, seed=seed)

        fitted = {
            "encoder": reader.models[0],
            "languages": {language: 1.0},
            "examples": 1.0,
            "alone": adaptation(sample.alone, sample.rated_alone, ALONE),
            "in_context": adaptation(sample.in_context, sample.rated_in_context, ""),
        }
        return self.model_copy(update=fitted)

    def _corrections(self) -> list[States]:
        none = np.zeros(self.head.width, np.float32)
        both = (self.alone, self.in_context)
        return [unpacked(one.weights) if one and one.weights else none for one in both]


def _states(features: pd.DataFrame, prefix: str) -> Floats:
    return features.loc[:, features.columns.str.startswith(prefix + _STATE)].to_numpy(dtype=float)
