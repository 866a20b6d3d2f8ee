"""The last runs, in which BERT is the teacher. It rates running text worse than RoBERTa does, but
errs on other sentences, so the mean of the two beats either. They teach our encoder that mean."""

from bisect import bisect_right
from copy import deepcopy

import numpy as np
import pandas as pd
import torch
from transformers import AutoTokenizer

from _predictor import teaching, tuning, unrated
from _predictor.frozen import as_shown, kept, tokenised
from _predictor.network import in_batches

BERT = tuning.Recipe(
    model="google-bert/bert-large-cased",
    revision="06fa25dc1b6e034e91607fd67c247051ccaeff65",
    layers=((9, 10, 12), (14, 16, 18)),
    first_trained=10,
)
BERTS_RUN = tuning.Run("rated", {"smog": 2, "tmu-gfm": 1.5}, head_first=True)
BERTS_SHARE = 0.5
# Each round's epochs. Unrated rows are "short" examples, "running" text, or "fresh" running text.
EPOCHS = {
    "smog": (1.5, 1),
    "tmu-gfm": (1, 0.8),
    "cola": (0.6, 0.6),
    "good": (0.4, 0.25),
    "mega": (0.4, 0.25),
    "dais": (0.4, 0.25),
    "short": (0, 0.35),
    "running": (2, 0),
    "fresh": (0, 0.75),
}
ROUNDS, FRESH_DRAWS = 2, (2, 3)


def with_second_opinion(model, recipe, table, stem):
    """In each round, ``model`` goes half of the way to a run, which alone forgets too much. Short
    examples are only held to what it predicts now, since BERT is taught none."""
    parts = [
        table[table["split"] == "train"],
        unrated.rows(table),
        unrated.more_running_text(table, draw=1),
    ]
    fresh = [unrated.more_running_text(table, draw).assign(fresh=True) for draw in FRESH_DRAWS]
    rows = pd.concat([*parts, *fresh], ignore_index=True)
    tokens = tokenised(recipe, as_shown(rows))
    own = kept(stem.with_name(f"{stem.name}-own.pt"), lambda: tuning.predicted(model, tokens))
    is_running = own[:, 1].numpy() < 0.5
    running = np.flatnonzero(is_running).tolist()
    berts, detected = kept(
        stem.with_name(f"{stem.name}-lessons.pt"),
        lambda: _lessons(recipe, rows, tokens, running, stem),
    )
    own[running, 0] += BERTS_SHARE * (berts - own[running, 0])
    detected = dict(zip(running, detected, strict=True))
    pools = np.select(
        [rows["set"] != "unrated", rows["fresh"].notna(), is_running],
        [rows["set"], "fresh", "running"],
        "short",
    )
    for n in range(ROUNDS):
        epochs = {pool: times[n] for pool, times in EPOCHS.items()}
        batches = tuning.schedule(rows.assign(set=pools), epochs)
        checkpoint = stem.with_name(f"{stem.name}-taught-{n + 1}.pt")
        start = deepcopy(model.state_dict())
        teaching.distil(model, rows, tokens, own, detected, batches, checkpoint)
        model.average([start, deepcopy(model.state_dict())])
    return model.eval()


def _lessons(recipe, rows, tokens, running, stem):
    """For the ``running`` rows, BERT's ratings, and its detectors' inputs at each of our tokens."""
    berts_tokens, places = _aligned(recipe, tokens)
    rated = rows[rows["set"].isin(BERTS_RUN.epochs)]
    bert = tuning.tuned(
        BERT,
        [BERTS_RUN],
        rated.reset_index(drop=True),
        [berts_tokens[n] for n in rated.index],
        stem.with_name(f"{stem.name}-bert"),
    )
    ratings, detected = [], []
    with torch.no_grad():
        for batch in in_batches(running):
            lower, lengths = bert.lower([berts_tokens[n] for n in batch])
            states = bert.pooled(lower, lengths)
            ratings.append(tuning.rating_and_kind(bert.heads(states, lengths))[:, 0])
            inputs = bert.heads.standard(states) @ bert.heads.detectors.flatten(1)
            for n, one in zip(batch, inputs.split(lengths.tolist()), strict=True):
                detected.append(one[places[n]])
    sentences = [tokens[n] for n in running]
    return torch.cat(ratings), teaching.standardised(torch.cat(detected), sentences)


def _aligned(recipe, tokens):
    """BERT's tokens of each sentence as we spell it, and the one in which each of ours starts."""
    ours, berts = (
        AutoTokenizer.from_pretrained(one.model, revision=one.revision).backend_tokenizer
        for one in (recipe, BERT)
    )
    sentences, places = [], []
    for sentence in tokens:
        text = ours.decode(sentence)
        own, other = ours.encode(text), berts.encode(text)
        ends = [end for _, end in other.offsets[1:-1]]
        inner = [1 + bisect_right(ends, start) for start, _ in own.offsets[1:-1]]
        sentences.append(other.ids)
        places.append([0, *inner, len(other) - 1])
    return sentences, places
