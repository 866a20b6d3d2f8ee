"""Text of many genres, which nobody rated and which is taken to be good. All is published text
but short_sentences.txt, which is model-written."""

import bz2
import html
import re
from collections import Counter
from pathlib import Path

import pandas as pd
from _harness import DATA

SOURCES = DATA / "sources"
_BREAK = re.compile(r"(?<=[a-z]{3}[.!?])\s+(?=[A-Z])")
_WORD = re.compile(r"[A-Za-z]+(?:['’][a-z]+)?")
_CLEAN = re.compile(r"[A-Z][A-Za-z0-9 ,;:'’%$.!?-]*")
# Long sentences cost more to train on, and the rated sets have plenty.
MOST_WORDS = 30
WIKIPEDIA_WORDS = range(5, 51)
# What a template or a formula leaves behind.
_EXTRACTED_BADLY = re.compile(r"[<>_|{}]|&\w+;|\(\W|\s[,.;)]")


def sentences(paragraphs):
    found = (one for text in paragraphs for one in _BREAK.split(" ".join(str(text).split())))
    return [one for one in found if one.endswith((".", "!", "?"))]


def by_genre():
    news = pd.read_json(SOURCES / "huffpost/News_Category_Dataset_v3.json", lines=True)
    how_to = pd.read_csv(SOURCES / "wikihow/wikihow.csv")
    tweets = pd.read_csv(SOURCES / "twcs/twcs.csv", lineterminator="\n")
    replies = tweets["text"][tweets["inbound"].astype(str) == "False"].map(html.unescape)
    domains = pd.read_json(DATA / "domains/sentences.jsonl", lines=True)
    with bz2.open(DATA / "wikipedia/wiki_00.bz2", "rt", encoding="utf-8") as file:
        wikipedia = file.readlines(2_000_000)
    fiction = sentences(_paragraphs("gutenberg", "El*", "Oscar*"))
    blogs = sentences(_paragraphs("blogs", "*"))
    everyday = [*fiction, *blogs, *sentences(news["short_description"])]
    genres = {
        "headline": news["headline"][::2],
        "headline in sentence case": _in_sentence_case(
            news["headline"][1::2], [*news["short_description"], *wikipedia]
        ),
        "slogan": pd.read_csv(SOURCES / "slogans/sloganlist.csv")["Slogan"],
        "instruction": [*how_to["heading"].dropna(), *sentences(how_to["paragraph"][::8])],
        "reply": sentences(replies.str.replace(r"@\w+ ", "", regex=True)),
        "short": [one for one in everyday if len(one.split()) <= 5],
        "plain": Path(__file__).with_name("short_sentences.txt").read_text().splitlines(),
        "everyday": [one for one in everyday if 5 < len(one.split()) <= 16],
        "news": sentences(news["short_description"]),
        "domains": domains["sentence"],
        "wikipedia": sentences(wikipedia),
    }
    return {genre: _clean(texts) for genre, texts in genres.items()}


def any_of_wikipedia():
    """Long sentences too, and those with brackets, quotation marks and foreign names."""
    found = []
    for path in sorted((DATA / "wikipedia").glob("*.bz2")):
        with bz2.open(path, "rt", encoding="utf-8") as file:
            found += sentences(file)
    usable = (one for one in found if one[0].isupper() and not _EXTRACTED_BADLY.search(one))
    return [one for one in dict.fromkeys(usable) if len(one.split()) in WIKIPEDIA_WORDS]


def _in_sentence_case(headlines, paragraphs):
    """Each word takes the case that it mostly has inside a sentence. A headline with a word that
    the paragraphs lack is left out."""
    inside = (word for one in sentences(paragraphs) for word in _WORD.findall(one)[1:])
    commonest = {word.lower(): word for word, _ in reversed(Counter(inside).most_common())}
    for headline in headlines:
        if headline and all(word.lower() in commonest for word in _WORD.findall(headline)):
            recased = _WORD.sub(lambda word: commonest[word[0].lower()], headline)
            yield recased[0].upper() + recased[1:]


def _paragraphs(folder, *patterns):
    paths = sorted(path for pattern in patterns for path in (SOURCES / folder).glob(pattern))
    text = "\n\n".join(path.read_text("latin-1") for path in paths)
    return re.split(r'\n\s*\n|"', text)


def _clean(texts):
    stripped = dict.fromkeys(str(text).strip() for text in texts)
    return [
        text
        for text in stripped
        if _CLEAN.fullmatch(text)
        and len(text.split()) <= MOST_WORDS
        and not re.search(r"\.\.|--|\b[A-Z]{4,}|\b(Mr|Mrs|Dr|St)\.$|Gutenberg", text)
    ]
