"""Our levels with tiny models of random weights in place of the real ones."""

import numpy as np
import pandas as pd
import pytest

import sayable
from sayable._raters.predictor import levels
from sayable._raters.predictor.head import packed
from sayable._raters.predictor.tuned import Changes, TunedPredictor
from tests.tiny_models import ROBERTA, save_tiny_model

WORDS = ["dog", "river", "saw", "old", "near", "house", "quickly", "green", "left", "under"]


def rated(size, seed=0):
    """The more dogs, the worse, which no head knows but a mean state shows."""
    random = np.random.default_rng(seed)
    dogs = random.integers(0, 8, size)
    words = [random.permutation(["dog"] * n + [*random.choice(WORDS[1:], 10 - n)]) for n in dogs]
    means = 6 - dogs / 2
    return pd.DataFrame(
        {
            "text": [f"The {' '.join(some)}." for some in words],
            "before": "It rained.",
            "alone": [f"{int(mean)}, {int(mean + 0.5)}" for mean in means],
            "shown": 4 + means / 3,
        }
    )


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny_encoder")
    settings = {"num_hidden_layers": 3, "max_position_embeddings": 130, "initializer_range": 0.1}
    return save_tiny_model(folder, "roberta", tokenizer=ROBERTA, **settings)


@pytest.fixture(scope="session")
def tiny_predictor(tiny_encoder):
    return random_predictor(tiny_encoder)


def random_predictor(encoder):
    random = np.random.default_rng(0)
    head = {
        "width": 64,
        "detectors": packed(random.normal(size=(64, 8)) / 8, "<f2"),
        "thresholds": packed(np.zeros(8)),
        "weights": packed(random.normal(size=(3, 8, 3)) / 10),
        "intercepts": [0, 0, 0],
    }
    shapes = {"up": (32, 2), "down": (2, 32), "bias": (32,)}
    changes = {
        f"encoder.layer.1.attention.self.value.{part}": random.normal(0, 0.2, shape).astype("f")
        for part, shape in shapes.items()
    }
    bands = [{"at": 0.5, "below": 0.2, "above": 0.2}]
    return TunedPredictor(
        scale=(1, 4),
        provenance={"ratings": "nothing", "sayable": "0", "seed": 0, "sentences": ""},
        encoder={"model": encoder, "layers": [[1], [1, 2]]},
        languages={"en": 1},
        alone={"bands": bands},
        in_context={"intercept": 0.1, "slope": 0.8, "bands": bands},
        head=head,
        changes=Changes.of(changes),
    )


@pytest.fixture(scope="module")
def tiny_levels(tmp_path_factory, tiny_predictor):
    folder = tmp_path_factory.mktemp("tiny_levels")
    for level in ("fast", "best"):
        levels.write_level(tiny_predictor, folder / level)
    other = {"languages": {"de": 1.0}, "other_languages": 1.3}
    levels.write_level(tiny_predictor.model_copy(update=other), folder / "multilingual")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(levels, "DATA", folder)
        yield


@pytest.fixture(scope="module")
def fast(tiny_levels):
    with sayable.Predictor(level="fast") as predictor:
        yield predictor
