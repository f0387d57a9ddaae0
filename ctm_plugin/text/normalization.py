"""Normalizing text and tokens, and recognizing the tokens that can be words."""

import re
import unicodedata

_URL_OR_EMAIL = re.compile(r"://|^www\.|\w@\w|\.(com|org|net|edu|gov|io|html?)(/|$)")
_MAX_WORD_LENGTH = 60


def normalize_text(text: str) -> str:
    """Convert `text` to NFC, and replace lone surrogates, which spaCy cannot hash."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).encode("utf-8", "replace").decode()


def normalize_word(token: str) -> str:
    """Return the form under which a token's text or lemma is counted."""
    return normalize_text(token.lower().replace("’", "'"))


def is_wordlike(form: str) -> bool:
    """Return whether `form` can be a word: not a number, punctuation, initial, URL or email."""
    if form.isalpha():
        return 1 < len(form) <= _MAX_WORD_LENGTH or unicodedata.east_asian_width(form[0]) == "W"
    if form.isascii():
        letter_count = sum(map(str.isalpha, form))
    else:  # `isalpha` rejects vowel signs, whose Unicode category is M.
        letter_count = sum(unicodedata.category(character)[0] in "LM" for character in form)
    return (
        letter_count > 1
        and form[:1].isalnum()
        and len(form) <= _MAX_WORD_LENGTH
        and not _URL_OR_EMAIL.search(form)
    )
