"""Distilling a larger predictor into a smaller one with the same tokens. The smaller learns its
ratings and, through a probe that is then dropped, what its detectors make of each token, which says
where a sentence goes wrong."""

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import Ridge
from torch.nn.functional import mse_loss

from _predictor import tuning, unrated
from _predictor.frozen import as_shown, tokenised
from _predictor.network import BATCH
from _predictor.probing import fitted_probe, train_with_probe
from _predictor.splits import SEED
from sayable._io.files import replacing
from sayable._raters.predictor.head import Network, unpacked

EPOCHS = {"smog": 1.5, "tmu-gfm": 1, "cola": 1, "good": 1, "mega": 0.6, "dais": 0.6, "unrated": 1.5}
PROBE_WEIGHT = 2.0
PROBE_START_ROWS, PROBE_PENALTY = 1500, 300


def taught(model, recipe, teacher, teachers_recipe, table, stem):
    """``model`` after one more run, over the training rows and those that ``teacher`` rates."""
    rated = table[table["split"] == "train"]
    rows = pd.concat([rated, unrated.rows(table)], ignore_index=True)
    tokens = tokenised(recipe, as_shown(rows))
    path = stem.with_name(f"{stem.name}-lessons.pt")
    if not path.exists():
        with replacing(path) as draft:
            torch.save(_lessons(teacher, teachers_recipe, tokens), draft)
    outputs, detected = torch.load(path)
    teachers = rows.assign(target=outputs[:, 0], example=outputs[:, 1], labelled=False)
    rows = rows.fillna(teachers[["target", "example", "labelled"]])
    probe = _probe(model, tokens, detected)

    def loss(batch):
        with torch.no_grad():
            lower, lengths = model.lower([tokens[n] for n in batch])
        states = model.pooled(lower, lengths)
        found = model.heads(states, lengths)
        of_ratings = sum(tuning.loss_of(found, one.iloc[batch]) for one in (rows, teachers)) / 2
        wanted = torch.cat([detected[n] for n in batch]).float()
        return of_ratings + PROBE_WEIGHT * mse_loss(probe(model.heads.standard(states)), wanted)

    batches = tuning.schedule(rows, EPOCHS)
    train_with_probe(model, probe, loss, batches, stem.with_name(f"{stem.name}-taught.pt"))
    return model.eval()


@torch.no_grad()
def _lessons(teacher, recipe, tokens):
    """For each row, the head's outputs, and each token's standardised input to each detector."""
    body, head = tuning.published(recipe), Network(teacher.head)
    teacher.tuning.merge_into(body)
    network = tuning.untrained(recipe, body, tokens)
    detectors = torch.tensor(unpacked(teacher.head.detectors, "<f2")).view(teacher.head.width, -1)
    outputs, detected = [], []
    for start in range(0, len(tokens), BATCH):
        lower, lengths = network.lower(tokens[start : start + BATCH])
        states = network.pooled(lower, lengths)
        outputs += [head(one.numpy()) for one in states.split(lengths.tolist())]
        detected.append(states @ detectors)
    detected = torch.cat(detected)
    standard = (detected - detected.mean(0)) / detected.var(0).mean().sqrt()
    return torch.tensor(np.array(outputs)), standard.half().split([len(one) for one in tokens])


def _probe(model, tokens, detected):
    rows = np.random.default_rng(SEED).choice(len(tokens), PROBE_START_ROWS, replace=False)
    batches = ([tokens[n] for n in some] for some in np.array_split(rows, len(rows) // BATCH))
    wanted = torch.cat([detected[n] for n in rows]).float()
    return fitted_probe(model, batches, wanted, Ridge(PROBE_PENALTY))
