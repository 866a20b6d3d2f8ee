"""Errors made by rule from good sentences, each with a target that is made and not rated.

A rule takes a sentence's words and gives the damaged words, or None where it does not apply.
"""

import itertools
import string


def _both_ways(pairs):
    halves = [pair.split("/") for pair in pairs.split()]
    return dict(halves) | {second: first for first, second in halves}


AGREEMENT = _both_ways(
    "is/are was/were has/have does/do doesn't/don't isn't/aren't wasn't/weren't these/this "
    "makes/make says/say takes/take gets/get knows/know seems/seem comes/come wants/want"
)
FORMS = _both_ways(
    "been/be made/making taken/took given/gave seen/saw known/knew gone/went done/did "
    "they/them we/us he/him my/me many/much an/a"
)
PREPOSITIONS = ["of", "to", "at", "for", "with", "from", "on", "by"]
ARTICLES = ["the", "a", "an"]
AUXILIARIES = ["is", "are", "was", "were", "be", "been", "have", "has"]
BEFORE_A_VERB = ["will", "can", "could", "would", "should", "must", "didn't", "don't"]
BEFORE_A_SINGULAR = ["a", "an", "this", "each", "every", "another"]
BEFORE_A_PLURAL = ["these", "those", "many", "several", "few", "two", "three", "both"]
UNLIKE_PREPOSITIONS = {"of": "at", "with": "of", "for": "at", "in": "to", "on": "of", "at": "of"}
OPEN_ENDS = [*ARTICLES, "of", "and", "or", "but", "because", "their", "your", "my", "its", "than"]


def _place(words, among, random, start=0):
    places = [n for n in range(start, len(words) - 1) if words[n].lower() in among]
    return random.choice(places) if places else None


def _replaced(words, forms, random):
    if (n := _place(words, forms, random)) is None:
        return None
    return [*words[:n], forms[words[n].lower()], *words[n + 1 :]]


def agreement(words, random):
    return _replaced(words, AGREEMENT, random)


def wrong_form(words, random):
    n = _place(words, BEFORE_A_VERB, random)
    if n is None or words[n + 1].lower() in ("not", "you", "i", "we", "also", "be", "never"):
        return _replaced(words, FORMS, random)
    verb = words[n + 1]
    wrong = random.choice([f"{verb}s", f"{verb.removesuffix('e')}ing", f"to {verb}"])
    return [*words[: n + 1], wrong, *words[n + 2 :]]


def dropped(words, random):
    n = _place(words, [*AUXILIARIES, "of", "to", "with"], random, start=1)
    return None if n is None else words[:n] + words[n + 1 :]


def inserted(words, random):
    n = _place(words, [*ARTICLES, *PREPOSITIONS], random)
    extra = random.choice([*PREPOSITIONS, "is", "are"])
    return None if n is None else [*words[: n + 1], extra, *words[n + 1 :]]


def dropped_article(words, random):
    """Not "the", without which a plural is often still good."""
    n = _place(words, ["a", "an"], random, start=1)
    return None if n is None else words[:n] + words[n + 1 :]


def wrong_number(words, random):
    for n in random.sample(range(len(words) - 1), len(words) - 1):
        noun, ends = words[n + 1], n + 2 == len(words) or words[n + 2] in PREPOSITIONS
        if ends and noun.isalpha() and noun.islower() and len(noun) > 3:
            if words[n] in BEFORE_A_SINGULAR and not noun.endswith(("s", "y", "h")):
                return [*words[: n + 1], f"{noun}s", *words[n + 2 :]]
            if words[n] in BEFORE_A_PLURAL and noun.endswith("s"):
                return [*words[: n + 1], noun[:-1], *words[n + 2 :]]
    return None


def wrong_preposition(words, random):
    return _replaced(words, UNLIKE_PREPOSITIONS, random)


def misspelt(words, random):
    places = [n for n, word in enumerate(words) if word.isalpha() and word.islower() and word[4:]]
    if not places:
        return None
    word = words[n := random.choice(places)]
    at = random.randrange(1, len(word) - 2)
    slip = random.choice([word[at + 1] + word[at], word[at], word[at] + word[at : at + 2]])
    wrong = word[:at] + slip + word[at + 2 :]
    return None if wrong == word else [*words[:n], wrong, *words[n + 1 :]]


def doubled(words, random):
    n, length = random.randrange(len(words)), random.choice([1, 1, 1, 2, 3])
    return words[: n + length] + words[n:]


def swapped(words, random):
    n = _place(words, [*ARTICLES, *PREPOSITIONS, "your", "his", "my"], random)
    return None if n is None else [*words[:n], words[n + 1], words[n], *words[n + 2 :]]


def cut_off(words, random):
    n = _place(words, OPEN_ENDS, random, start=2)
    return None if n is None else words[: n + 1]


def cut_at_start(words, random):
    n = _place(words, ["of", "to", "than", *AUXILIARIES], random, start=max(2, len(words) - 7))
    return None if n is None else words[n:]


def scrambled(words, random):
    mixed = random.sample(words, len(words))
    neighbours = set(itertools.pairwise(words))
    kept = sum(pair in neighbours for pair in itertools.pairwise(mixed))
    return mixed if len(words) > 3 and kept <= len(words) // 6 else None


def phrases_scrambled(words, random):
    if len(words) < 7:
        return None
    phrases = [words[n : n + 2] for n in range(0, len(words), 2)]
    mixed = scrambled([" ".join(phrase) for phrase in phrases], random)
    return mixed and " ".join(mixed).split()


def loop(words, random):
    end = random.randint(1, min(len(words), 9))
    unit = words[max(0, end - random.randint(1, 4)) : end]
    times = random.randint(2, 3) if len(unit) > 2 else random.randint(3, 6)
    return words[:end] + unit * times + random.choice([[], words[end : end + 5]])


def several_slips(words, random):
    if len(words) < 9:
        return None
    rules, changed, made = list(dict.fromkeys(SLIPS)), words, 0
    for rule in random.sample(rules, len(rules)):
        if found := rule(changed, random):
            changed, made = found, made + 1
        if made == 3:
            return changed
    return None


SLIPS = [agreement, agreement, wrong_form, wrong_form, dropped, inserted, doubled, swapped]
# Learners' commonest errors, which hardly hinder a reader.
SMALL_SLIPS = [dropped_article, wrong_number, wrong_number, wrong_preposition, misspelt]
RUINS = {
    several_slips: 1.6,
    cut_off: 1.7,
    cut_at_start: 1.8,
    scrambled: 1.1,
    phrases_scrambled: 1.3,
    loop: 1.2,
}


def words_and_stop(text):
    bare = text.rstrip(".!?")
    return bare.split(), text[len(bare) :]


def damaged(text, random, rules=(*SLIPS, *RUINS, scrambled)):
    """The name of one of the rules, the text and its target from 1 to 4; or None."""
    words, stop = words_and_stop(text)
    # A capital that has moved would give the error away.
    if len(words) > 2 and words[0] != "I" and words[1].islower():
        words[0] = words[0].lower()
    rule = random.choice(rules)
    if len(words) < 3 or not (changed := rule(words, random)):
        return None
    # People forgive one slip more readily in a long sentence.
    target = RUINS.get(rule, min(2.6, 1.7 + 0.045 * len(words)))
    if rule in SMALL_SLIPS:
        target += 0.3
    joined = " ".join(changed) + stop
    return rule.__name__, joined[0].upper() + joined[1:], target


def not_language(vocabulary, random):
    def run(characters, longest):
        return "".join(random.choices(characters, k=random.randint(2, longest)))

    def syllables():
        count = random.randint(2, 3)
        return "".join(
            random.choice("bdfgklmnprstvz") + random.choice("aeiou") for _ in range(count)
        )

    piece = random.choice(
        [
            lambda: run(string.ascii_lowercase, 6),
            lambda: run(string.ascii_letters + string.digits, 5),
            lambda: run(string.digits, 5),
            lambda: run(string.punctuation, 3) + random.choice(["", random.choice(vocabulary)]),
            lambda: random.choice("_/=.").join(random.choices(vocabulary, k=2)),
            lambda: random.choice(string.ascii_lowercase) * random.randint(1, 4),
            syllables,
            lambda: " ".join(random.choices(vocabulary, k=3)),
            lambda: " ".join(random.choices(vocabulary, k=3)),
        ]
    )
    return " ".join(piece() for _ in range(random.randint(2, 4)))
