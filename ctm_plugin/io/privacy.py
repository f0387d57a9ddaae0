"""Keeping personal identifiers, such as user ids, out of error messages."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ctm_plugin.exceptions import InputError
from ctm_plugin.io.table import MissingColumnError, split_column_name
from ctm_plugin.utils import format_value

_PERSON_WORD = re.compile(
    "(user|username|uid|reader|customer|client|member|account|person|people|email|sender|receiver"
    "|recipient|reviewer|patient|visitor|subscriber|employee|student|owner|login)(s|id)?"
)
_LOG_HEADER_WORD = re.compile(
    f"{_PERSON_WORD.pattern}|(id|item|doc|document|article|paper|movie|book|product|post|page|track"
    "|song|source|target|src|dst|from|to|citing|cited|node|rating|star|score|weight|count|play|time"
    "|timestamp|ts|date|event|type|name|key|title|text|author|session|value|label)(s|id)?"
)


def is_person_column(name: str) -> bool:
    """Return whether a column's name indicates that its values are personal identifiers."""
    return any(map(_PERSON_WORD.fullmatch, split_column_name(name)))


def _is_log_header(name: str) -> bool:
    words = split_column_name(name)
    return bool(words) and all(map(_LOG_HEADER_WORD.fullmatch, words))


def describe_log_columns(columns: Sequence[str]) -> str:
    """List the conventional names among a log's `columns`, and count the others."""
    headers = [format_value(name) for name in columns if _is_log_header(name)]
    if redacted_count := len(columns) - len(headers):
        headers.append(f"{redacted_count:,} not shown because they may be ids")
    return ", ".join(headers)


@contextmanager
def redact_log_columns() -> Iterator[None]:
    """Limit the message of a `MissingColumnError` to conventional column names.

    The apparent columns of a log with no header row, or of one keyed by user, are user ids.
    """
    try:
        yield
    except MissingColumnError as error:
        if all(map(_is_log_header, error.columns)):
            raise
        raise InputError(
            f"{error.source} has no column {format_value(error.column)}. "
            f"Its columns are: {describe_log_columns(error.columns)}. Add a header row, or rename "
            "the column."
        ) from None
