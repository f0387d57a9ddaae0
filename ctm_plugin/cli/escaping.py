"""Escaping users' text, so that neither a terminal nor a spreadsheet executes it."""

import re

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA_PREFIX = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_DECIMAL_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")


def escape_control_characters(text: str) -> str:
    """Replace tabs and line breaks with spaces, and other control characters with escapes."""
    return _CONTROL_CHARACTER.sub(_escape_match, text)


def _escape_match(match: re.Match[str]) -> str:
    character = match[0]
    return " " if character in "\t\r\n" else ascii(character)[1:-1]


def is_formula(text: str) -> bool:
    """Return whether a spreadsheet could evaluate `text` as a formula."""
    return bool(_FORMULA_PREFIX.match(text)) and not _DECIMAL_NUMBER.fullmatch(text)
