"""A toy language in which each document keeps to one theme, so that context tells something."""

import random

THEMES = {
    "sea": ["ship", "sail", "wave", "harbour", "anchor", "mast", "tide", "reef"],
    "farm": ["cow", "barn", "plough", "wheat", "hen", "fence", "hay", "goat"],
    "music": ["violin", "chord", "drum", "song", "flute", "choir", "harp", "tune"],
}
TINY = {
    "embedding": 16,
    "hidden": 32,
    "batch": 8,
    "window": 32,
    "samples": 20,
    "learning_rate": 0.01,
    "topics": 4,
    "topic_embedding": 8,
    "topic_filters": 8,
    "topic_width": 8,
    "topic_words": 12,
}


def documents(count, sentences=8):
    draw = random.Random(0)
    themes = list(THEMES.values())
    return [
        ["The {} {}.".format(*draw.choices(themes[n % len(themes)], k=2)) for _ in range(sentences)]
        for n in range(count)
    ]
