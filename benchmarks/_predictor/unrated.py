"""Sentences of every grade, with no target. A larger predictor rates them for a smaller one, so an
edit need not be an error."""

from collections import defaultdict
from itertools import pairwise
from random import Random

import pandas as pd

from _predictor import good_text, made_errors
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
# A sentence gets from no edit to one for every so many words.
WORDS_PER_EDIT = 6


def rows(table):
    """From published text and from the training rows of ``table``, which has none of them."""
    random, genres = Random(SEED), good_text.by_genre()
    texts = []
    followers = _followers([*genres["wikipedia"], *genres["everyday"]])
    for genre, count in PUBLISHED_ROWS.items():
        for text in random.sample(genres[genre], min(count, len(genres[genre]))):
            times = random.randint(0, 1 + len(text.split()) // WORDS_PER_EDIT)
            texts.append(_edited(text, times, followers, random))
    of_set = table[table["split"] == "train"].groupby("set")["text"].agg(list)
    for name, count in SPLICED_ROWS.items():
        texts += _spliced(of_set[name], count, random)
    followers = _followers(of_set["cola"])
    for text in random.sample(of_set["cola"], EDITED_COLA_ROWS):
        texts.append(_edited(text, 1, followers, random))
    taken = {*table["hash"], *reserved(table)}
    texts = [text for text in dict.fromkeys(texts) if sentence_hash(text) not in taken]
    return pd.DataFrame({"set": "unrated", "text": texts, "group": texts})


def _followers(texts):
    found = defaultdict(list)
    for text in texts:
        words, _ = made_errors.words_and_stop(text)
        for first, second in pairwise(words):
            found[first.lower()].append(second)
    return found


def _edited(text, times, followers, random):
    def mistranslated(words, random):
        """A word gives way to another that can follow the one before it."""
        n = random.randrange(1, len(words))
        if choices := followers.get(words[n - 1].lower()):
            return [*words[:n], random.choice(choices), *words[n + 1 :]]
        return None

    rules = [*made_errors.SLIPS, *made_errors.SMALL_SLIPS]
    rules += [mistranslated] * 7 + [_phrase_moved] * 4 + [_word_dropped] * 3
    words, stop = made_errors.words_and_stop(text)
    while times and len(words) > 2:
        if changed := random.choice(rules)(words, random):
            words, times = changed, times - 1
    return " ".join(words) + stop


def _phrase_moved(words, random):
    start = random.randrange(1, len(words))
    end = start + random.randint(1, 3)
    rest = words[:start] + words[end:]
    place = random.randint(max(1, start - 4), min(len(rest), start + 4))
    return rest[:place] + words[start:end] + rest[place:]


def _word_dropped(words, random):
    n = random.randrange(1, len(words))
    return words[:n] + words[n + 1 :]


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
