"""Undoing tokenisation, so that a sentence reads the same whether or not it went through one."""

import re

_TREEBANK = {
    "-lrb-": "(",
    "-rrb-": ")",
    "-lsb-": "[",
    "-rsb-": "]",
    "-lcb-": "{",
    "-rcb-": "}",
    "``": '"',
    "''": '"',
    '""': '"',
}
_STRAIGHT = str.maketrans("“”‘’", "\"\"''")
_ESCAPED = re.compile("|".join(map(re.escape, _TREEBANK)), re.IGNORECASE)
_STEPS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r" @([-,.])@ ", r"\1"),
        (r" (n't|'(?:s|m|d|re|ve|ll))\b(?!')", r"\1"),
        (r"\b(can) (not)\b", r"\1\2"),
        (r"([(\[{]) ", r"\1"),
        (r"([$£€]) (?=\d)", r"\1"),
        (r" (?=[)\]}%]|[.,;:!?]+(?!\w))", ""),
        (r'" ?([^"]*?) ?"', r'"\1"'),
        (r"(?<!\S)' ([^']*?) '(?!\w)", r"'\1'"),
        (r"(?<=s) '(?= )", "'"),
    )
]


def detokenised(text: str) -> str:
    """``text`` with straight quotes, and with punctuation spaced as in print."""
    text = " ".join(text.split()).translate(_STRAIGHT)
    text = _ESCAPED.sub(lambda match: _TREEBANK[match[0].lower()], text)
    for pattern, replacement in _STEPS:
        text = pattern.sub(replacement, text)
    return text
