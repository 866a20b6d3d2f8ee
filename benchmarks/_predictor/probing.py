"""A linear probe, through which a run teaches the encoder something of each token. It is dropped
after the run."""

import torch

from _predictor import tuning

PROBE_RATE = 1e-4


@torch.no_grad()
def fitted_probe(model, batches, wanted, regression):
    """It starts as a regression, or its first errors would undo what the encoder knows."""
    states = torch.cat([model.pooled(*model.lower(batch)) for batch in batches])
    regression.fit(model.heads.standard(states), wanted)
    probe = torch.nn.Linear(states.shape[1], len(regression.coef_))
    probe.weight.copy_(torch.tensor(regression.coef_))
    probe.bias.copy_(torch.tensor(regression.intercept_))
    return probe


def train_with_probe(model, probe, loss_for, batches, checkpoint):
    groups = tuning.rates(model, tuning.HEAD_PACE)
    groups.append({"params": probe.parameters(), "peak": PROBE_RATE})
    tuning.train(torch.nn.ModuleList([model, probe]), groups, loss_for, batches, checkpoint)
