"""The trainer of the shipped levels, in `benchmarks/`, on a tiny random encoder."""

import importlib
from copy import deepcopy
from random import Random

import pytest
import torch
from transformers import RobertaConfig, RobertaModel

from tests.docs.pages import ROOT


@pytest.fixture
def tuning(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("_predictor.tuning")


def trained_after_averaging(tuning, checkpoint):
    torch.manual_seed(0)
    config = RobertaConfig(
        vocab_size=50,
        hidden_size=48,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
    )
    random = Random(0)
    tokens = [random.choices(range(3, 50), k=8) for _ in range(100)]
    recipe = tuning.Recipe("tiny", "", layers=((1,), (2,)), first_trained=2)
    model = tuning.untrained(recipe, RobertaModel(config).eval(), tokens)
    runs = [deepcopy(model.state_dict()) for _ in range(2)]
    for run in runs:
        for name in run:
            if name.endswith((".up", ".down")):
                run[name].normal_(std=0.05)
    model.average(runs)

    def loss(batch):
        return model(*model.lower(batch))[0].square().mean()

    tuning.train(model, tuning.rates(model, 1), loss, [tokens[:6]] * 2, checkpoint)
    return model.state_dict()


@pytest.mark.slow
def test_a_mean_of_runs_trains_on_as_under_the_plain_optimiser(tuning, tmp_path, monkeypatch):
    fused = trained_after_averaging(tuning, tmp_path / "fused.pt")
    adamw = torch.optim.AdamW

    def plain(groups, **settings):
        return adamw(groups, **settings | {"fused": False})

    monkeypatch.setattr(torch.optim, "AdamW", plain)
    expected = trained_after_averaging(tuning, tmp_path / "plain.pt")
    torch.testing.assert_close(fused, expected, rtol=0, atol=1e-6)
