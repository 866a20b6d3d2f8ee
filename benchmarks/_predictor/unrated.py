"""Sentences of every grade, with no target. A teacher rates them."""

from collections import defaultdict
from random import Random

import pandas as pd

from _predictor import edits, good_text, made_errors
from _predictor.splits import SEED, reserved
from sayable._raters.predictor.predictor import sentence_hash

PUBLISHED_ROWS = {
    "wikipedia": 6000,
    "news": 1500,
    "domains": 700,
    "everyday": 2500,
    "instruction": 800,
    "reply": 300,
    "short": 1000,
    "headline": 400,
    "headline in sentence case": 500,
    "slogan": 300,
}
SPLICED_ROWS = {"smog": 3000, "tmu-gfm": 1500, "cola": 6000}
EDITED_COLA_ROWS = 3000
# Of running text: how many rows, and how many words in one from Wikipedia.
MORE_WIKIPEDIA_ROWS, MORE_SPLICED_ROWS, WORDS = 5500, {"smog": 3500, "tmu-gfm": 3500}, range(14, 28)


def rows(table):
    """From published text and from the training rows of ``table``, which has none of them."""
    random, genres = Random(SEED), good_text.by_genre()
    texts = []
    rules = _rules([*genres["wikipedia"], *genres["everyday"]])
    for genre, count in PUBLISHED_ROWS.items():
        for text in random.sample(genres[genre], min(count, len(genres[genre]))):
            texts.append(edits.edited(text, rules, random))
    texts += _spliced_sets(table, SPLICED_ROWS, random)
    cola = _training_texts(table, "cola")
    rules = _rules(cola)
    for text in random.sample(cola, EDITED_COLA_ROWS):
        texts.append(edits.edited(text, rules, random, times=1))
    return _new_rows(texts, table)


def more_running_text(table, draw):
    """Most of ``rows`` are short examples. These are as long as the rated sentences. Each ``draw``,
    from 1 on, gives other ones."""
    random = Random(SEED + draw)
    published = [text for text in good_text.any_of_wikipedia() if len(text.split()) in WORDS]
    rules = _rules(published)
    sources = random.sample(published, MORE_WIKIPEDIA_ROWS)
    texts = [edits.edited(text, rules, random) for text in sources]
    texts += _spliced_sets(table, MORE_SPLICED_ROWS, random)
    return _new_rows(texts, table)


def _new_rows(texts, table):
    taken = {*table["hash"], *reserved(table)}
    texts = [text for text in dict.fromkeys(texts) if sentence_hash(text) not in taken]
    return pd.DataFrame({"set": "unrated", "text": texts, "group": texts})


def _rules(texts):
    rules = [*made_errors.SLIPS, *made_errors.SMALL_SLIPS]
    rules += [edits.Vocabulary(texts).mistranslated] * 7
    return rules + [edits.phrase_moved] * 4 + [edits.word_dropped] * 3


def _training_texts(table, name):
    return table["text"][(table["split"] == "train") & (table["set"] == name)].tolist()


def _spliced_sets(table, counts, random):
    texts = []
    for name, count in counts.items():
        texts += _spliced(_training_texts(table, name), count, random)
    return texts


def _spliced(texts, count, random):
    """The start of one sentence and the end of another, which meet at a word that both have."""
    sentences, endings = [text.split() for text in texts], defaultdict(list)
    for words in sentences:
        for n, word in enumerate(words[1:-1], 1):
            endings[word].append(words[n:])
    longest, found = max(map(len, sentences)), []
    for words in random.choices([one for one in sentences if len(one) > 2], k=count):
        n = random.randrange(1, len(words) - 1)
        found.append(" ".join((words[:n] + random.choice(endings[words[n]]))[:longest]))
    return found
