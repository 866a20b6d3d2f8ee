"""The small network that turns an encoder's states into a rating."""

import base64
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveInt, model_validator
from scipy.special import expit

from sayable._backends.transformers.encoder import States
from sayable._io.settings import Settings
from sayable._stats.bootstrap import Floats

POOLINGS = 3
OUTPUTS = ("rating", "example")
"""``example`` runs from 0, for running text, to 1 for a short example such as a linguist's."""

# Keeps the square root smooth where a detector never fires.
LEAST_ENERGY = 1e-4


def packed(values: ArrayLike, dtype: str = "<f4") -> str:
    return base64.b64encode(np.asarray(values, dtype=dtype).tobytes()).decode()


def unpacked(text: str, dtype: str = "<f4") -> States:
    return np.frombuffer(base64.b64decode(text), dtype=dtype).astype(np.float32)


class Head(Settings):
    """Each detector is a rectified linear unit that reads one token, so that a single wrong word
    can count in a long sentence. Their pooled values give three sums: log-odds for any sentence,
    what a short example adds to those and running text takes away, and which it is.

    ``detectors`` is width × detectors in half precision, and ``weights`` is poolings ×
    detectors × 3, both as ``packed`` gives them.
    """

    width: PositiveInt
    detectors: str = Field(repr=False)
    thresholds: str = Field(repr=False)
    weights: str = Field(repr=False)
    intercepts: tuple[float, float, float]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        try:
            finite = bool(np.isfinite(Network(self)(np.ones((1, self.width), np.float32))).all())
        except ValueError:
            finite = False
        if not finite:
            raise ValueError("its weights are damaged. Restore the file, or fit again")
        return self


class Network:
    """A head, unpacked."""

    def __init__(self, head: Head) -> None:
        self._thresholds, self._intercepts = unpacked(head.thresholds), head.intercepts
        count = len(self._thresholds)
        self._detectors = unpacked(head.detectors, "<f2").reshape(head.width, count)
        self._weights = unpacked(head.weights).reshape(POOLINGS * count, len(head.intercepts))

    def __call__(self, states: States) -> Floats:
        """``OUTPUTS`` for one sentence."""
        fired = np.maximum(states @ self._detectors + self._thresholds, 0).astype(float)
        energy = np.sqrt((fired**2).sum(axis=0) + LEAST_ENERGY)
        pooled = np.concatenate([fired.mean(axis=0), energy, energy / np.sqrt(len(fired))])
        shared, contrast, kind = pooled @ self._weights + self._intercepts
        example = expit(kind)
        return np.array([expit(shared + (2 * example - 1) * contrast), example])
