"""Recognizing the id column of a table that has no column called "id"."""

import re
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import pandas as pd

from ctm_plugin.io import is_person_column, split_column_name
from ctm_plugin.utils import format_value, normalize_column_name, normalize_id

ROW_NUMBER = "row-number"  # The value of `id` that selects row numbers.

_DOCUMENT = (
    "doc|document|article|paper|item|post|text|record|entry|story|news|publication|pub|work|review"
    "|message|msg|tweet|comment|movie|film|book|product|object|content|row|unique"
)
_ID_SUFFIX = "id|ids|uuid|guid|identifier"
_NUMBER_SUFFIX = "no|nr|num|number|nummer|key|idx|index|code|ref"
# These patterns match the words of a name joined by single spaces.
_DOCUMENT_ID = re.compile(
    f"({_DOCUMENT}) ?({_ID_SUFFIX}|{_NUMBER_SUFFIX})|id ?({_DOCUMENT})|{_ID_SUFFIX}|pmid|pmcid|pk"
)
_OTHER_ID = re.compile(
    f".+ ({_ID_SUFFIX})|id .+|doc|document|item|article|paper|no|nr|#|key|docno|eid|oid"
)
_UNNAMED_INDEX = re.compile("unnamed 0|column 1|index|idx|level 0")
_KEY = re.compile(
    f"(.+ )?({_NUMBER_SUFFIX}|doi|isbn|asin|sku|url|uri|slug|accession|filename)|.+id|{_DOCUMENT}"
)
_FOREIGN_WORD = re.compile(
    "(author|creator|speaker|editor|publisher|category|group|class|label|topic|cluster|parent"
    "|venue|journal|country|language|lang|source|session|org|organization)(s|id)?"
)
_MEASURE_WORD = re.compile(
    "(year|month|day|date|time|timestamp|created|updated|published|age|price|cost|amount|score"
    "|rating|star|rank|count|total|length|size|weight|duration|view|vote|like|citation|word)s?"
)
_MIN_DISTINCT_FRACTION = 0.9
_MAX_SPACES_IN_ID = 2


class IdLikelihood(IntEnum):
    """How strongly a column's name indicates that it identifies the table's rows."""

    ATTRIBUTE = 0  # year, price, author_id
    UNKNOWN = 1
    KEY = 2  # doi, url: often unique, but logs seldom refer to it
    UNNAMED_INDEX = 3
    OTHER_ID = 4  # recipe_id, nr
    DOCUMENT_ID = 5  # article_id, pmid
    NAMED_INDEX = 6


def classify_column(name: str, index_columns: Sequence[str] = ()) -> IdLikelihood:
    """Classify a column by its name. index_columns: those that came from a pandas index."""
    words = split_column_name(name)
    phrase = " ".join(words)
    if _DOCUMENT_ID.fullmatch(phrase):
        return IdLikelihood.NAMED_INDEX if name in index_columns else IdLikelihood.DOCUMENT_ID
    if _UNNAMED_INDEX.fullmatch(phrase):
        return IdLikelihood.UNNAMED_INDEX
    if any(map(_MEASURE_WORD.fullmatch, words)):
        return IdLikelihood.ATTRIBUTE
    if name in index_columns:
        return IdLikelihood.NAMED_INDEX
    if is_person_column(name) or any(map(_FOREIGN_WORD.fullmatch, words)):
        return IdLikelihood.ATTRIBUTE
    if _OTHER_ID.fullmatch(phrase):
        return IdLikelihood.OTHER_ID
    return IdLikelihood.KEY if _KEY.fullmatch(phrase) else IdLikelihood.UNKNOWN


def is_unnamed_index(name: str) -> bool:
    """Return whether `name` is one that pandas or a reader assigns to an unnamed index."""
    return classify_column(name) == IdLikelihood.UNNAMED_INDEX


def get_id_texts(column: pd.Series) -> list[str]:
    """Return `normalize_id` of each value, or an empty list if their types are not those of ids."""
    if column.dtype.kind in "bcmM":
        return []
    if all(map(_is_id_value, column.dropna().tolist())):
        return list(map(normalize_id, column.tolist()))
    return []


def _is_id_value(value: object) -> bool:
    if isinstance(value, float | np.floating):
        return float(value).is_integer()
    return not isinstance(value, bool) and not pd.api.types.is_list_like(value)


def is_unique(texts: list[str]) -> bool:
    """Return whether every row has a value, and no value repeats."""
    return bool(texts) and all(texts) and len(set(texts)) == len(texts)


def is_mostly_unique(texts: list[str]) -> bool:
    """Return whether the values are unique but for a few missing or repeated ones."""
    distinct_count = len(set(texts) - {""})
    threshold = min(_MIN_DISTINCT_FRACTION * len(texts), max(len(texts) - 1, 3))
    return bool(texts) and distinct_count >= threshold


def _is_counter(texts: list[str], start: int) -> bool:
    """Return whether the values are start, start + 1, and so on."""
    return bool(texts) and all(text == str(number) for number, text in enumerate(texts, start))


def _contains_prose(texts: list[str]) -> bool:
    return any(text.count(" ") > _MAX_SPACES_IN_ID for text in texts)


def infer_id_column(
    metadata: pd.DataFrame, index_columns: Sequence[str] = (), first_row: int = 0
) -> str | None:
    """Return the unique column whose name most clearly indicates ids; in a tie, the leftmost.

    first_row: the row number at which `metadata` starts, if it is one batch of a file.
    """
    likelihoods = {name: classify_column(name, index_columns) for name in metadata}
    for name in sorted(likelihoods, key=likelihoods.__getitem__, reverse=True):
        likelihood = likelihoods[name]
        if likelihood < IdLikelihood.UNNAMED_INDEX:
            break
        texts = get_id_texts(metadata[name])
        if likelihood == IdLikelihood.UNNAMED_INDEX and _is_counter(texts, first_row):
            continue
        # A column called "article" or "document" may hold the text rather than its id.
        if likelihood == IdLikelihood.OTHER_ID and _contains_prose(texts):
            continue
        if is_unique(texts):
            return name
    return None


def find_possible_id_column(metadata: pd.DataFrame) -> str | None:
    """Return a column that may hold ids, though the evidence is too weak to select it."""
    for name in metadata:
        likelihood = classify_column(name)
        if likelihood in (IdLikelihood.ATTRIBUTE, IdLikelihood.UNNAMED_INDEX):
            continue
        column = metadata[name]
        if likelihood == IdLikelihood.UNKNOWN:
            is_integer = column.dtype.kind in "iu"
            is_possible_id = is_integer and len(column) > 2 and _is_counter(get_id_texts(column), 1)
        else:
            is_possible_id = is_mostly_unique(get_id_texts(column))
        if is_possible_id:
            return name
    return None


def is_row_number(id_column: str | None) -> bool:
    """Return whether a value of `id` explicitly selects row numbers."""
    return normalize_column_name(id_column) == ROW_NUMBER


def format_id_remedy(column: str) -> str:
    """Return the part of a message that explains how to select `column`, or row numbers."""
    argument = column if re.fullmatch(r"[\w.-]+", column) else format_value(column)
    return (
        f"--id {argument} (id={format_value(column)} in Python) to use that column, or "
        f"--id {ROW_NUMBER} to number the rows"
    )
