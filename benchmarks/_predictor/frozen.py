"""What the public encoder makes of each training row. It is computed once, since every pass over
the rows would otherwise spend a third of its time in layers that do not change."""

import zlib

import torch

from _predictor.network import in_batches
from sayable._backends.source import locate_model
from sayable._backends.transformers.encoder import Encoder
from sayable._io.files import replacing
from sayable._raters.predictor.encoding import Tokeniser, sentence
from sayable._raters.predictor.spelling import cased, with_stop
from sayable._raters.scorer.passages import Passage


def tokenised(recipe, texts):
    tokeniser = Tokeniser(Encoder(locate_model(recipe.model, recipe.revision)).checkpoint)
    return [tokeniser(sentence(Passage(with_stop(text)), 0, cased))[0] for text in texts]


def as_shown(rows):
    """Half of the groups are in lower case, as some corpora are, and get guessed capitals."""
    lower = rows["group"].map(lambda group: zlib.crc32(group.encode()) % 2 == 0)
    return rows["text"].mask(lower, rows["text"].str.lower())


def kept(path, compute):
    """What ``compute`` gives, from ``path`` if an earlier start got that far."""
    if not path.exists():
        with replacing(path) as draft:
            torch.save(compute(), draft)
    return torch.load(path)


class FrozenStates:
    """Each token's ``lower`` state, below the trained layers, and its ``pooled`` one, which the
    head reads while those layers are as published."""

    def __init__(self, model, tokens, stem):
        self._lengths, self._stem = torch.tensor([len(one) for one in tokens]), stem
        self._lower = self._kept("lower", lambda rows: model.lower([tokens[n] for n in rows])[0])
        self._pooled = self._kept("pooled", lambda rows: model.pooled(*self.lower(rows)))

    def lower(self, rows):
        return torch.cat([self._lower[n] for n in rows]).float(), self._lengths[rows]

    def pooled(self, rows):
        return torch.cat([self._pooled[n] for n in rows]).float(), self._lengths[rows]

    @torch.no_grad()
    def _kept(self, part, states_of):
        def states():
            batches = in_batches(list(range(len(self._lengths))))
            return torch.cat([states_of(rows).half() for rows in batches])

        path = self._stem.with_name(f"{self._stem.name}-{part}.pt")
        return kept(path, states).split(self._lengths.tolist())
