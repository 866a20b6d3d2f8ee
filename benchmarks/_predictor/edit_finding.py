"""Further runs, in which the encoder also learns which tokens of a published sentence were edited,
as ELECTRA does (Clark et al. 2020). It does so through a probe that is then dropped."""

from copy import deepcopy
from difflib import SequenceMatcher
from random import Random

import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from _predictor import edits, good_text, made_errors, tuning
from _predictor.frozen import as_shown, tokenised
from _predictor.network import in_batches
from _predictor.probing import fitted_probe, train_with_probe
from _predictor.splits import SEED, reserved
from sayable._raters.predictor.predictor import sentence_hash

SHORT = {"smog": 1.2, "tmu-gfm": 0.8, "cola": 0.35, "good": 0.25, "mega": 0.2, "dais": 0.2}
# Linguists' examples are what finding edits makes the encoder forget.
LONG = {"smog": 1.5, "tmu-gfm": 1.2, "cola": 1.5, "good": 0.7, "mega": 0.7, "dais": 0.7}
# The rows of each kind in a step.
RATED, EDITED = 8, 12
PUBLISHED_ROWS = {
    "any of wikipedia": 34_000,
    "wikipedia": 1900,
    "news": 3600,
    "domains": 850,
    "everyday": 5300,
    "instruction": 2600,
    "reply": 550,
    "short": 600,
    "plain": 60,
    "headline": 1150,
    "headline in sentence case": 800,
    "slogan": 300,
}
RUINED_SHARE, MOST_TOKENS, MOST_EDITED = 0.08, 40, 0.3
PROBE_WEIGHT, PROBE_START_ROWS, PROBE_FREEDOM = 2.0, 500, 0.003


def with_edits_found(model, recipe, table, stem):
    """A run loses on some development sets what it gains on others, and a mean of weights keeps
    most of both. So ``model`` goes two thirds of the way to a short run, and from there half of the
    way to two long ones."""
    finding, start = EditFinding(model, recipe, table, stem), deepcopy(model.state_dict())
    short = finding.run(start, SHORT, 0)
    model.average([start, short, short])
    start = deepcopy(model.state_dict())
    long = [finding.run(start, LONG, number) for number in (1, 2)]
    model.average([start, start, *long])
    return model.eval()


class EditFinding:
    """Half of a run's loss on the ratings holds ``model`` to what it predicts now."""

    def __init__(self, model, recipe, table, stem):
        self._model, self._recipe, self._table, self._stem = model, recipe, table, stem
        self._rows = table[table["split"] == "train"].reset_index(drop=True)
        self._tokens = tokenised(recipe, as_shown(self._rows))
        self._earlier = tuning.with_targets(self._rows, tuning.predicted(model, self._tokens))

    def run(self, start, epochs, number):
        """The weights that it reaches from ``start``. Each ``number`` has sentences of its own."""
        model, seed = self._model, SEED + number
        model.load_state_dict(start)
        sentences, marks = _edited_sentences(self._recipe, self._table, seed)
        probe = _probe(model, sentences[-PROBE_START_ROWS:], marks[-PROBE_START_ROWS:])

        def loss(batch):
            rated, edited = batch
            with torch.no_grad():
                lower, lengths = model.lower([self._tokens[n] for n in rated] + sentences[edited])
            states, cut = model.pooled(lower, lengths), lengths[:RATED].sum()
            found = model.heads(states[:cut], lengths[:RATED])
            targets = (self._rows.iloc[rated], self._earlier.iloc[rated])
            of_ratings = sum(tuning.loss_of(found, one) for one in targets) / 2
            odds = probe(model.heads.standard(states[cut:]))[:, 0]
            return of_ratings + PROBE_WEIGHT * cross_entropy(odds, torch.cat(marks[edited]))

        schedule = tuning.schedule(self._rows, epochs, RATED, seed)
        if len(sentences) < len(schedule) * EDITED:
            raise ValueError(f"PUBLISHED_ROWS has too few sentences for {len(schedule)} steps.")
        batches = [(rated, slice(n * EDITED, (n + 1) * EDITED)) for n, rated in enumerate(schedule)]
        checkpoint = self._stem.with_name(f"{self._stem.name}-edits-{number}.pt")
        train_with_probe(model, probe, loss, batches, checkpoint)
        return deepcopy(model.state_dict())


def _edited_sentences(recipe, table, seed):
    """Their tokens, and for each token whether it is new or follows a gap."""
    rows = _edited_rows(table, seed)
    sources = tokenised(recipe, as_shown(rows.assign(text=rows["group"])))
    sentences, marks = [], []
    for source, sentence in zip(sources, tokenised(recipe, as_shown(rows)), strict=True):
        marked = torch.zeros(len(sentence))
        for kind, _, _, start, end in SequenceMatcher(None, source, sentence, False).get_opcodes():
            if kind != "equal":
                marked[start : max(end, start + 1)] = 1
        if len(sentence) <= MOST_TOKENS and marked.mean() < MOST_EDITED:
            sentences.append(sentence)
            marks.append(marked)
    return sentences, marks


def _edited_rows(table, seed):
    """In a random order. A row's ``group`` is its text as published."""
    random, held_out, found = Random(seed), reserved(table), []
    genres = good_text.by_genre() | {"any of wikipedia": good_text.any_of_wikipedia()}
    rules = _rules(edits.Vocabulary([*genres["any of wikipedia"], *genres["everyday"]]))
    ruins = [*made_errors.RUINS, made_errors.scrambled]
    for genre, count in PUBLISHED_ROWS.items():
        for source in random.sample(genres[genre], count):
            ruined = random.random() < RUINED_SHARE and made_errors.damaged(source, random, ruins)
            text = ruined[1] if ruined else edits.edited(source, rules, random)
            if held_out.isdisjoint(map(sentence_hash, (text, source))):
                found.append((text, source))
    return pd.DataFrame(random.sample(found, len(found)), columns=["text", "group"])


def _rules(vocabulary):
    def moved(words, random):
        return edits.phrase_moved(words, random, reach=random.choice([2, 4, 10]))

    shares = {
        vocabulary.mistranslated: 6,
        vocabulary.inflected: 4,
        vocabulary.as_rare: 2,
        vocabulary.function_word_added: 2,
        vocabulary.function_word_dropped: 4,
        moved: 5,
        edits.phrase_dropped: 3,
        edits.comma_changed: 1,
    }
    rules = [rule for rule, share in shares.items() for _ in range(share)]
    return [*rules, *made_errors.SLIPS, *made_errors.SMALL_SLIPS]


def _probe(model, sentences, marks):
    regression = LogisticRegression(C=PROBE_FREEDOM, max_iter=300)
    return fitted_probe(model, in_batches(sentences), torch.cat(marks).numpy(), regression)
