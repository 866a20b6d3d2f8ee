"""Distilling: a predictor learns a teacher's ratings and, through a probe that is then dropped,
what the teacher's detectors make of each token, which says where a sentence goes wrong."""

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import Ridge
from torch.nn.functional import mse_loss

from _predictor import tuning, unrated
from _predictor.frozen import as_shown, kept, tokenised
from _predictor.network import BATCH, in_batches
from _predictor.probing import fitted_probe, train_with_probe
from _predictor.splits import SEED
from sayable._raters.predictor.head import Network, unpacked

EPOCHS = {"smog": 1.5, "tmu-gfm": 1, "cola": 1, "good": 1, "mega": 0.6, "dais": 0.6, "unrated": 1.5}
PROBE_WEIGHT = 2.0
PROBE_START_ROWS, PROBE_PENALTY = 1500, 300


def taught(model, recipe, teacher, teachers_recipe, table, stem):
    """``model`` after one more run, in which a larger predictor with the same tokens teaches it."""
    rows = pd.concat([table[table["split"] == "train"], unrated.rows(table)], ignore_index=True)
    tokens = tokenised(recipe, as_shown(rows))
    outputs, detected = kept(
        stem.with_name(f"{stem.name}-lessons.pt"),
        lambda: _lessons(teacher, teachers_recipe, tokens),
    )
    batches = tuning.schedule(rows, EPOCHS)
    checkpoint = stem.with_name(f"{stem.name}-taught.pt")
    distil(model, rows, tokens, outputs, dict(enumerate(detected)), batches, checkpoint)
    return model.eval()


def distil(model, rows, tokens, outputs, detected, batches, checkpoint):
    """``outputs`` has the teacher's predictions for all rows. ``detected`` has the probe's targets
    by row number, and may lack some."""
    teachers = tuning.with_targets(rows, outputs)
    rows = rows.fillna(teachers[["target", "example", "labelled"]])
    probe = _probe(model, tokens, detected)

    def loss(batch):
        with torch.no_grad():
            lower, lengths = model.lower([tokens[n] for n in batch])
        states = model.pooled(lower, lengths)
        found = model.heads(states, lengths)
        of_ratings = sum(tuning.loss_of(found, one.iloc[batch]) for one in (rows, teachers)) / 2
        probed = torch.tensor([n in detected for n in batch]).repeat_interleave(lengths)
        if not probed.any():
            return of_ratings
        wanted = torch.cat([detected[n] for n in batch if n in detected]).float()
        of_tokens = mse_loss(probe(model.heads.standard(states[probed])), wanted)
        return of_ratings + PROBE_WEIGHT * of_tokens

    train_with_probe(model, probe, loss, batches, checkpoint)


def standardised(detected, sentences):
    """All tokens' inputs to the detectors, as the probe's targets for each sentence."""
    standard = (detected - detected.mean(0)) / detected.var(0).mean().sqrt()
    return standard.half().split([len(tokens) for tokens in sentences])


@torch.no_grad()
def _lessons(teacher, recipe, tokens):
    """For each row, the head's outputs, and each token's standardised input to each detector."""
    body, head = tuning.published(recipe), Network(teacher.head)
    teacher.tuning.merge_into(body)
    network = tuning.untrained(recipe, body, tokens)
    detectors = torch.tensor(unpacked(teacher.head.detectors, "<f2")).view(teacher.head.width, -1)
    outputs, detected = [], []
    for batch in in_batches(tokens):
        lower, lengths = network.lower(batch)
        states = network.pooled(lower, lengths)
        outputs += [head(one.numpy()) for one in states.split(lengths.tolist())]
        detected.append(states @ detectors)
    return torch.tensor(np.array(outputs)), standardised(torch.cat(detected), tokens)


def _probe(model, tokens, detected):
    rows = np.random.default_rng(SEED).choice(list(detected), PROBE_START_ROWS, replace=False)
    batches = ([tokens[n] for n in some] for some in np.array_split(rows, len(rows) // BATCH))
    wanted = torch.cat([detected[n] for n in rows]).float()
    return fitted_probe(model, batches, wanted, Ridge(PROBE_PENALTY))
