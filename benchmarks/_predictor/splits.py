"""The rows to train on, to choose settings on and to report on. A group's split follows from a
hash of its name, so it is the same whatever else changes."""

import hashlib
import json
import zipfile
from pathlib import Path
from random import Random

import _rated as rated
import pandas as pd
from _harness import DATA

from _predictor import good_text, made_errors
from sayable._raters.predictor.predictor import sentence_hash

SEED = 24
HERE = Path(__file__).parent
# Each set's shares for development and for the test.
HELD_OUT = {
    "smog": (0.1, 0.1),
    "tmu-gfm": (0.08, 0.15),
    "mega": (0.1, 0.1),
    "dais": (0, 0),
    "cola": (0.05, 0),
    "good": (0.04, 0),
    "made": (0.04, 0),
    "word-order": (0.5, 0.5),
}
# Short sentences that are plainly good or bad. The head rates them apart from running text.
EXAMPLES = ("cola", "mega", "dais", "good", "made")
GOOD_ROWS = {
    "headline": 600,
    "headline in sentence case": 800,
    "slogan": 700,
    "instruction": 600,
    "reply": 250,
    "short": 900,
    "plain": 200,
    "everyday": 700,
    "news": 350,
    "domains": 600,
    "wikipedia": 450,
}
# A headline or a slogan may lack an article.
RUNNING_TEXT = ("instruction", "everyday", "news", "wikipedia")
GOOD_TARGET = 3.85
# Longer sentences are learnt from ratings alone, whose finer grades a made target would blur.
MOST_MADE_WORDS = 14
SHORT, SHORT_SCRAMBLE_SHARE = 8, 0.25
NOT_LANGUAGE_ROWS, MEGA_ROWS, DAIS_ROWS = 400, 2400, 500


def left_out():
    """The sets that are never trained on."""
    return {
        "bll2018": rated.bll2018(),
        "islands": rated.whether_islands(),
        "cola-in": rated.cola("in_domain_dev"),
        "cola-out": rated.cola("out_of_domain_dev"),
        "nlg2017": rated.nlg2017(),
        "dewiki": rated.smog("dewiki"),
        "word-order": rated.german_word_order(),
        "rucola-in": rated.rucola("in_domain"),
        "rucola-out": rated.rucola("out_of_domain"),
        "jcola-in": rated.jcola("in_domain"),
        "jcola-out": rated.jcola("out_of_domain"),
    }


def check_set():
    return pd.read_csv(HERE / "check_set.csv", keep_default_na=False)


def all_rows():
    """``set``, ``split``, ``text``, ``group``, and a ``target`` from 0 to 1 that is ``labelled``
    if it comes of a label."""
    good, made = _made_rows()
    sets = left_out() | {
        "adger": rated.adger(),
        "smog": rated.smog(),
        "tmu-gfm": rated.tmu_gfm(),
        "mega": rated.mega_acceptability().sample(MEGA_ROWS, random_state=SEED),
        "dais": rated.dais().sample(DAIS_ROWS, random_state=SEED),
        "cola": rated.cola("in_domain_train"),
        "good": good,
        "made": made,
    }
    table = pd.concat(sets, names=["set", None]).reset_index("set").reset_index(drop=True)
    table["hash"] = table["text"].map(sentence_hash)
    table["group"] = table["group"].fillna(table["hash"])
    table["split"] = list(map(_split, table["set"], table["group"]))
    table["labelled"] = table["label"].notna()
    table["target"] = table["label"].fillna((table["rating"] - 1) / 3)
    table["example"] = table["set"].isin(EXAMPLES)
    training = table["split"] == "train"
    return table[~(training & table["hash"].isin(reserved(table)))].reset_index(drop=True)


def reserved(table):
    """The hashes of the sentences that are never trained on."""
    return {*table["hash"][table["split"] != "train"], *map(sentence_hash, _other_test_items())}


def _split(name, group):
    if name not in HELD_OUT:
        return "development" if name == "adger" else "test"
    development, test = HELD_OUT[name]
    place = int(hashlib.sha256(group.encode()).hexdigest()[:8], 16) / 16**8
    if place < development:
        return "development"
    return "test" if place < development + test else "train"


def _made_rows():
    random, good, made = Random(SEED), [], []
    for genre, texts in good_text.by_genre().items():
        for text in random.sample(texts, min(len(texts), GOOD_ROWS[genre])):
            good.append((genre, text, text, GOOD_TARGET))
            versions = [made_errors.damaged(text, random)]
            # A short scramble comes nearest to a sentence, and costs little to train on.
            if len(text.split()) <= SHORT and random.random() < SHORT_SCRAMBLE_SHARE:
                versions.append(made_errors.damaged(text, random, [made_errors.scrambled]))
            made += [(rule, new, text, rating) for rule, new, rating in filter(None, versions)]
    vocabulary = [word for row in good for word in row[1].split() if word.isalpha()]
    for _ in range(NOT_LANGUAGE_ROWS):
        text = made_errors.not_language(vocabulary, random)
        made.append(("not_language", text, text, 1.0))
    for genre, text, _, _ in good:
        if genre in RUNNING_TEXT and (
            found := made_errors.damaged(text, random, made_errors.SMALL_SLIPS)
        ):
            made.append((found[0], found[1], text, found[2]))
    columns = ["kind", "text", "group", "rating"]
    tables = (pd.DataFrame(rows, columns=columns) for rows in (good, made))
    return [one[one["group"].str.split().str.len() <= MOST_MADE_WORDS] for one in tables]


def _other_test_items():
    checks = check_set()
    yield from [*checks["text"], *checks["source"]]
    yield from pd.read_csv(HERE / "sanity.tsv", sep="\t", keep_default_na=False)["text"]
    for path in (DATA / "benchmarks/blimp").glob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if name.endswith(".jsonl") and "__MACOSX" not in name:
                    for pair in map(json.loads, archive.read(name).splitlines()):
                        yield from (pair["sentence_good"], pair["sentence_bad"])
