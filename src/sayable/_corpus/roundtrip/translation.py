"""What a translator is asked, and the languages that it can be asked for by name."""

import re
from dataclasses import dataclass

from sayable._core.errors import InputError, suggest

OPUS_MT = "Helsinki-NLP/opus-mt-{source}-{target}"

# Bernardy, Lappin and Lau (2018): Czech, German, Spanish and French.
PIVOTS = ("cs", "de", "es", "fr")

_NAMES = {
    "ar": "Arabic",
    "bg": "Bulgarian",
    "ca": "Catalan",
    "cs": "Czech",
    "da": "Danish",
    "de": "German",
    "el": "Greek",
    "en": "English",
    "es": "Spanish",
    "et": "Estonian",
    "fi": "Finnish",
    "fr": "French",
    "he": "Hebrew",
    "hi": "Hindi",
    "hu": "Hungarian",
    "id": "Indonesian",
    "it": "Italian",
    "ja": "Japanese",
    "ko": "Korean",
    "nl": "Dutch",
    "no": "Norwegian",
    "pl": "Polish",
    "pt": "Portuguese",
    "ro": "Romanian",
    "ru": "Russian",
    "sk": "Slovak",
    "sv": "Swedish",
    "th": "Thai",
    "tr": "Turkish",
    "uk": "Ukrainian",
    "vi": "Vietnamese",
    "zh": "Chinese",
}


@dataclass(frozen=True, slots=True)
class Translation:
    """A request. The result's data holds ``text``, or else ``error``."""

    text: str
    source: str
    target: str


def language_code(language: str) -> str:
    """The code for a name such as "German". A code that is not listed is left to the model."""
    given = language.strip()
    for code, name in _NAMES.items():
        if given.casefold() in (code, name.casefold()):
            return code
    if re.fullmatch(r"[a-z]{2,3}([_-][A-Za-z]{2,4})?", given):
        return given
    raise InputError(
        f"{language!r} is not a language that is known by name. "
        f"{suggest(given, _NAMES.values())} Any other can be given by its code, such as sw."
    )


def language_name(code: str) -> str:
    return _NAMES.get(code, f"the language with the code {code}")
