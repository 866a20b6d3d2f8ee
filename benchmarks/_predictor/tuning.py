"""Fine-tuning one level, from its last checkpoints if it has any."""

import time
from copy import deepcopy
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from transformers import AutoModel

from _predictor.frozen import FrozenStates
from _predictor.network import BATCH, Tuned, in_batches
from _predictor.splits import SEED
from sayable._io.files import replacing

WARM_UP, CHECKPOINT_STEPS = 40, 100
CHANGE_RATE, HEAD_RATE, OUTPUT_RATE, HEAD_DECAY = 3e-4, 1e-3, 3e-3, 1.0
# Of its rates, for a head that is already trained.
HEAD_PACE = 0.3
# A label says on which side of the scale's middle a sentence lies, and says less than a mean
# rating does. With this steepness a sentence rated 3.6 is labelled good 98% of the time.
LABEL_STEEPNESS, KIND_WEIGHT = 2.0, 0.02
WEIGHTS = {
    "smog": 1.5,
    "tmu-gfm": 1.5,
    "mega": 0.6,
    "dais": 0.5,
    "cola": 0.4,
    "good": 0.8,
    "made": 0.6,
    "unrated": 1.0,
}


@dataclass(frozen=True)
class Run:
    """``epochs`` says how often it sees each set's rows, on average. With ``head_first``, the head
    goes through them alone before the encoder is changed (Kumar et al. 2022)."""

    name: str
    epochs: dict[str, float]
    head_first: bool = False


@dataclass(frozen=True)
class Recipe:
    model: str
    revision: str
    layers: tuple[tuple[int, ...], ...]
    first_trained: int


def schedule(table, epochs, size=BATCH, seed=SEED):
    """The batches. Up to three versions of a sentence come together, so that a step shows what
    differs between them, and a row's second showing tends to come long after its first."""
    random, placed = Random(seed), []
    sets = table["set"].replace("made", "good")
    # CoLA names no groups, but lists an example's versions side by side.
    groups = table["group"].where(sets != "cola", (table.index // 3).astype(str))
    for (name, _), rows in table.groupby([sets, groups]).indices.items():
        rows = random.sample(list(rows), len(rows))
        for start in range(0, len(rows), 3):
            times = int(epochs[name] + random.random())
            for n in range(times):
                placed.append(((n + random.random()) / times, rows[start : start + 3]))
    order = [row for _, rows in sorted(placed) for row in rows]
    return [order[start : start + size] for start in range(0, len(order) - size + 1, size)]


def published(recipe):
    return AutoModel.from_pretrained(recipe.model, revision=recipe.revision).eval()


def untrained(recipe, body, tokens):
    torch.manual_seed(SEED)
    model = Tuned(body, recipe.layers, recipe.first_trained)
    with torch.no_grad():
        model(*model.lower(Random(SEED).sample(tokens, 100)))
    return model


def odds_of(shared, contrast, kind):
    return shared + (2 * kind.detach().sigmoid() - 1) * contrast


def rating_and_kind(outputs):
    """For each sentence, the heads' rating, and how like a short example they find it."""
    shared, contrast, kind = (output.mean(1) for output in outputs)
    return torch.stack([odds_of(shared, contrast, kind), kind], dim=1).sigmoid()


@torch.no_grad()
def predicted(model, tokens):
    return torch.cat([rating_and_kind(model(*model.lower(one))) for one in in_batches(tokens)])


def with_targets(rows, predictions):
    target, example = predictions.numpy().T
    return rows.assign(target=target, example=example, labelled=False)


def loss_of(outputs, rows):
    shared, contrast, kind = outputs
    target, labelled, example, weight = (
        torch.tensor(column.to_numpy("f"))[:, None].expand_as(shared)
        for column in (rows["target"], rows["labelled"], rows["example"], rows["set"].map(WEIGHTS))
    )
    odds = odds_of(shared, contrast, kind)
    steepness = 1 + (LABEL_STEEPNESS - 1) * labelled
    return cross_entropy(odds * steepness, target, weight) + KIND_WEIGHT * cross_entropy(
        kind, example
    )


def tuned(recipe, runs, rows, tokens, stem):
    """The mean of the runs' weights (Wortsman et al. 2022), which start alike. A long run learns
    the raters' noise and a short one too little, and their mean costs a prediction nothing."""
    model = untrained(recipe, published(recipe), tokens)
    states = FrozenStates(model, tokens, stem)
    start, weights = deepcopy(model.state_dict()), []

    def head_loss(batch):
        return loss_of(model.heads(*states.pooled(batch)), rows.iloc[batch])

    def whole_loss(batch):
        return loss_of(model(*states.lower(batch)), rows.iloc[batch])

    for run in runs:
        model.load_state_dict(start)
        batches, name = schedule(rows, run.epochs), f"{stem.name}-{run.name}"
        if run.head_first:
            train(model, rates(model, 1), head_loss, batches, stem.with_name(f"{name}-head.pt"))
        pace = HEAD_PACE if run.head_first else 1
        train(model, rates(model, pace), whole_loss, batches, stem.with_name(f"{name}.pt"))
        weights.append(deepcopy(model.state_dict()))
    model.average(weights)
    return model.eval()


def rates(model, head_pace):
    heads = model.heads
    outputs = [heads.thresholds, heads.weights, heads.intercepts]
    return [
        {"params": model.layers.parameters(), "peak": CHANGE_RATE},
        {"params": [heads.detectors], "peak": HEAD_RATE * head_pace, "weight_decay": HEAD_DECAY},
        {"params": outputs, "peak": OUTPUT_RATE * head_pace},
    ]


def train(model, groups, loss_for, batches, checkpoint):
    model.train()
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0, fused=True)
    done = 0
    if checkpoint.exists():
        done, weights, moments = torch.load(checkpoint)
        model.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    print(f"{checkpoint.stem}: {done} of {len(batches)} steps done", flush=True)
    losses, start = [], time.process_time()
    for step, batch in enumerate(batches[done:], done + 1):
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * min(step / WARM_UP, 1, 1.4 * (1 - step / len(batches)))
        loss = loss_for(batch)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        losses.append(loss.item())
        if step % CHECKPOINT_STEPS == 0 or step == len(batches):
            with replacing(checkpoint) as draft:
                torch.save((step, model.state_dict(), optimiser.state_dict()), draft)
            minutes = (time.process_time() - start) / 60
            mean = np.mean(losses[-CHECKPOINT_STEPS:])
            print(f"step {step}: loss {mean:.4f}, {minutes:.1f} core-minutes", flush=True)
