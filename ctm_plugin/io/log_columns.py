"""The conventional names of the columns of an interaction log."""

import re
from collections.abc import Iterable

from ctm_plugin.io.table import split_column_name

_USER = "(user|reader|customer|member|visitor|account|client|reviewer|person|subscriber|listener)"
_ITEM = (
    "(item|doc|document|article|paper|movie|film|book|product|post|page|story|news|content|video"
    "|track|song|episode|game|recipe|course|job|business|anime|issue)"
)
# For each role, patterns in order of preference. They match a name without its separators.
_PATTERNS = {
    "user": (
        "user",
        "userid",
        f"{_USER}(id|uuid|key)|uid",
        f"{_USER}(s|name)?",
        "(session|anonymous|distinct|userpseudo)id",
    ),
    "item": (
        "item",
        "itemid",
        f"{_ITEM}(id|uuid|key)|iid",
        f"{_ITEM}s?",
        "asin|isbn|sku|doi|pmid|(page)?url",
    ),
    "time": (
        "time",
        "(event|unix)?(timestamp|datetime)(s|ms|us|ns|utc)?|ts|(event|unix|unixreview)time|epoch",
        "(created|read|viewed|clicked|played|rated|watched|occurred)(at|on|utc)"
        "|(read|view|click|play|rating|review|event)(date|timestamp)|(click|review)time",
        "date|day",
    ),
    "rating": (
        "rating",
        f"({_USER}|{_ITEM}|star|review)?ratings?|(num)?stars?",
        "(review|user)?score|overall|vote|thumbs?(up)?|(is)?liked?",
    ),
    "weight": (
        "weight",
        "weights|confidence|strength",
        "(n|num)?(play|view|click|read|listen|visit)s|(play|view|click|read|listen|visit)?counts?",
        "(dwell(time)?|(watch|read|reading|play|view)time|time(spent|onpage)|duration)"
        "(s|ms|secs?|seconds|minutes)?|(ms|seconds|minutes|hours)(played|read|watched)?",
        "(is)?click(ed)?",
    ),
    "event": (
        "event",
        "(event|action|interaction|activity|behaviou?r|feedback)(type|name|kind)",
        "action|interaction|behaviou?r",
    ),
}


def join_name_words(name: object) -> str:
    """Return a name in lowercase without separators: "userid" for "userId" and "User ID"."""
    return "".join(split_column_name(str(name)))


def match_log_columns(role: str, columns: Iterable[str]) -> list[list[str]]:
    """Return the `columns` that may have `role`, in groups of equal preference, the best first."""
    keys = {column: join_name_words(column) for column in columns}
    groups = []
    for pattern in _PATTERNS[role]:
        if group := [column for column, key in keys.items() if re.fullmatch(pattern, key)]:
            groups.append(group)
            keys = {column: key for column, key in keys.items() if column not in group}
    return groups


def count_id_roles(columns: Iterable[str]) -> int:
    """Return how many of the roles user and item have a conventional name among `columns`."""
    names = list(columns)
    return sum(bool(match_log_columns(role, names)) for role in ("user", "item"))
