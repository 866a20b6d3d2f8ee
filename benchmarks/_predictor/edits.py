"""Edits at random, of the kinds that a translation system or a learner makes. Unlike a made error,
an edit has no target, so it need not be an error. A rule is as in ``made_errors``."""

from collections import Counter, defaultdict
from itertools import pairwise

from _predictor import made_errors

ENDINGS = ("s", "ed", "ing", "ly", "e", "ion", "er", "al", "y", "ies", "")
FUNCTION_WORDS, NEAR_IN_FREQUENCY = 60, 200
WORDS_PER_EDIT = 6


def edited(text, rules, random, times=None):
    """By default it gets from no edit to one for every few words."""
    if times is None:
        times = random.randint(0, 1 + len(text.split()) // WORDS_PER_EDIT)
    words, stop = made_errors.words_and_stop(text)
    while times and len(words) > 2:
        if changed := random.choice(rules)(words, random):
            words, times = changed, times - 1
    return " ".join(words) + stop


class Vocabulary:
    """The rules that take their words from ``texts``."""

    def __init__(self, texts):
        self._followers, counts = defaultdict(list), Counter()
        for text in texts:
            words, _ = made_errors.words_and_stop(text)
            counts.update(word for word in words if word.isalpha())
            for first, second in pairwise(words):
                self._followers[first.lower()].append(second)
        self._words = [word for word, _ in counts.most_common()]
        self._ranks = {word: rank for rank, word in enumerate(self._words)}
        self._function_words = [word for word in self._words[:FUNCTION_WORDS] if word.islower()]

    def mistranslated(self, words, random):
        """A word gives way to another that can follow the one before it."""
        n = random.randrange(1, len(words))
        choices = self._followers.get(words[n - 1].lower())
        return choices and _with(words, n, random.choice(choices))

    def inflected(self, words, random):
        word = words[n := random.randrange(1, len(words))]
        stems = [word.removesuffix(ending) for ending in ENDINGS if word.endswith(ending)]
        forms = [stem + ending for stem in stems if len(stem) > 2 for ending in ENDINGS]
        choices = [form for form in forms if form != word and form in self._ranks]
        return choices and _with(words, n, random.choice(choices))

    def as_rare(self, words, random):
        rank = self._ranks.get(words[n := random.randrange(1, len(words))])
        if rank is None:
            return None
        return _with(words, n, random.choice(self._words[rank : rank + NEAR_IN_FREQUENCY]))

    def function_word_added(self, words, random):
        n = random.randrange(1, len(words) + 1)
        return [*words[:n], random.choice(self._function_words), *words[n:]]

    def function_word_dropped(self, words, random):
        places = [n for n, word in enumerate(words) if word.lower() in self._function_words]
        return places and _with(words, random.choice(places))


def phrase_moved(words, random, reach=4):
    start = random.randrange(1, len(words))
    end = start + random.randint(1, 3)
    rest = words[:start] + words[end:]
    place = random.randint(max(1, start - reach), min(len(rest), start + reach))
    return rest[:place] + words[start:end] + rest[place:]


def word_dropped(words, random):
    return _with(words, random.randrange(1, len(words)))


def phrase_dropped(words, random):
    n = random.randrange(len(words))
    return words[:n] + words[n + random.choice([1, 1, 1, 2, 3]) :]


def comma_changed(words, random):
    word = words[n := random.randrange(len(words) - 1)]
    return _with(words, n, word[:-1] if word.endswith(",") else f"{word},")


def _with(words, n, *others):
    return [*words[:n], *others, *words[n + 1 :]]
