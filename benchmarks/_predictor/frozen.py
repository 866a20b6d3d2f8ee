"""What the public encoder makes of each training row. It is computed once, since every pass over
the rows would otherwise spend a third of its time in layers that do not change."""

import zlib

import numpy as np
import torch

from sayable._backends.source import locate_model
from sayable._backends.transformers.encoder import Encoder
from sayable._raters.predictor.encoding import Tokeniser, sentence
from sayable._raters.predictor.spelling import cased, with_stop
from sayable._raters.scorer.passages import Passage

BATCH = 18


def tokenised(recipe, texts):
    tokeniser = Tokeniser(Encoder(locate_model(recipe.model, recipe.revision)).checkpoint)
    return [tokeniser(sentence(Passage(with_stop(text)), 0, cased))[0] for text in texts]


def as_shown(rows):
    """Half of the groups are in lower case, as some corpora are, and get guessed capitals."""
    lower = rows["group"].map(lambda group: zlib.crc32(group.encode()) % 2 == 0)
    return rows["text"].mask(lower, rows["text"].str.lower())


class FrozenStates:
    """Each token's ``lower`` state, below the trained layers, and its ``pooled`` one, which the
    head reads while those layers are as published."""

    def __init__(self, model, tokens, stem):
        self._lengths = torch.tensor([len(one) for one in tokens])
        paths = [stem.with_name(f"{stem.name}-{part}.npy") for part in ("lower", "pooled")]
        if not all(path.exists() for path in paths):
            for path, states in zip(paths, _computed(model, tokens), strict=True):
                np.save(path, states.numpy())
        self._lower, self._pooled = (
            torch.from_numpy(np.load(path)).split(self._lengths.tolist()) for path in paths
        )

    def lower(self, rows):
        return torch.cat([self._lower[n] for n in rows]).float(), self._lengths[rows]

    def pooled(self, rows):
        return torch.cat([self._pooled[n] for n in rows]).float(), self._lengths[rows]


@torch.no_grad()
def _computed(model, tokens):
    lower, pooled = [], []
    for start in range(0, len(tokens), BATCH):
        states, lengths = model.lower(tokens[start : start + BATCH])
        lower.append(states.half())
        pooled.append(model.pooled(states, lengths).half())
    return torch.cat(lower), torch.cat(pooled)
