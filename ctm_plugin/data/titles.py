"""Document titles for result tables, and search by title or id."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ctm_plugin.text import Texts
from ctm_plugin.utils import Id, is_missing, normalize_column_name

_MAX_TITLE_LENGTH = 80
_MAX_BYTES_PER_CHARACTER = 4


def truncate_text(text: str, length: int) -> str:
    """Collapse whitespace, and shorten to `length` characters, at a word boundary if possible."""
    text = " ".join(text.split())
    if len(text) <= length:
        return text
    space_position = text.rfind(" ", 3 * length // 4, length)
    stop = space_position if space_position > 0 else length - 1
    return text[:stop] + "…"


def _fold_text(text: str) -> str:
    """Return `text` case-folded and without diacritics."""
    if text.isascii():
        return text.lower()
    characters = unicodedata.normalize("NFKD", text.casefold())
    return "".join([character for character in characters if not "\u0300" <= character <= "\u036f"])


class Titles:
    """By row, the metadata column "title", or else the start of the text. False with neither."""

    def __init__(self, ids: Sequence[Id], metadata: pd.DataFrame, texts: Texts | None) -> None:
        names = [name for name in metadata if normalize_column_name(name) == "title"]
        self._column = metadata[names[0]].to_numpy(object) if names else None
        self._ids = ids
        self._texts = texts

    def __bool__(self) -> bool:
        return self._column is not None or self._texts is not None

    def __getitem__(self, row: int) -> Any:
        """Return a document's title, which has the type of the column's values if there is one."""
        if self._column is not None and not is_missing(self._column[row]):
            return self._column[row]
        if not self._texts:
            return ""
        prefix = self._texts.get_prefix(row, _MAX_BYTES_PER_CHARACTER * _MAX_TITLE_LENGTH)
        return truncate_text(prefix, _MAX_TITLE_LENGTH)

    @cached_property
    def _search_keys(self) -> list[str]:
        return [_fold_text(f"{self[row]} {id}") for row, id in enumerate(self._ids)]

    def find_matches(self, query: str) -> np.ndarray:
        """Return the rows whose title or id contains every word of `query`."""
        rows: Sequence[int] = range(len(self._ids))
        # The longest word is likely to eliminate the most rows.
        for word in sorted(set(_fold_text(query).split()), key=len, reverse=True):
            search_keys = self._search_keys
            rows = [row for row in rows if word in search_keys[row]]
        return np.array(rows, np.int64)
