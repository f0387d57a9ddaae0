"""Splitting lists and tables into pages."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from starlette.exceptions import HTTPException
from starlette.requests import Request

from ctm_plugin.explorer.rendering import build_url
from ctm_plugin.utils import format_value

_MAX_PAGE_DIGITS = 6


@dataclass(frozen=True)
class Page[Entries]:
    """One page. `parameter` is both its query parameter and the id of its HTML element."""

    entries: Entries
    parameter: str
    number: int
    previous_url: str | None
    next_url: str | None


class Paginator:
    """Selects the page whose number, from 1, is the value of the query parameter `parameter`."""

    def __init__(self, request: Request, parameter: str, page_size: int) -> None:
        self._query = request.query_params
        self._parameter = parameter
        self._page_size = page_size
        self._number = _parse_page_number(parameter, self._query.get(parameter, "1"))

    @property
    def offset(self) -> int:
        """The number of entries before the page."""
        return (self._number - 1) * self._page_size

    @property
    def limit(self) -> int:
        """The entries to fetch from `offset`. One extra shows whether there is a next page."""
        return self._page_size + 1

    @property
    def stop(self) -> int:
        """The entries to fetch from a source that takes no offset."""
        return self.offset + self.limit

    def select_page[Entries: (pd.DataFrame, list[Any])](self, entries: Entries) -> Page[Entries]:
        """Return the page from a table or list that starts at the first entry."""
        return self.build_page(entries[self.offset :])

    def build_page[Entries: (pd.DataFrame, list[Any])](self, entries: Entries) -> Page[Entries]:
        """Return the page from a table or list that starts at `offset`."""
        has_next = len(entries) > self._page_size
        return Page(
            entries=entries[: self._page_size],
            parameter=self._parameter,
            number=self._number,
            previous_url=self._build_page_url(self._number - 1) if self._number > 1 else None,
            next_url=self._build_page_url(self._number + 1) if has_next else None,
        )

    def _build_page_url(self, number: int) -> str:
        return build_url("", **{**self._query, self._parameter: number})


def _parse_page_number(parameter: str, text: str) -> int:
    is_integer = text.isascii() and text.isdecimal() and len(text) <= _MAX_PAGE_DIGITS
    if not is_integer or int(text) == 0:
        raise HTTPException(
            400, f"{parameter} must be a page number, starting at 1; got {format_value(text)}."
        )
    return int(text)
