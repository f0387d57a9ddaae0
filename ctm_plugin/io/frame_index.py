"""Converting the index of a DataFrame to columns."""

from collections.abc import Collection, Hashable, Sequence
from itertools import chain, count

import pandas as pd


def get_level_column_names(
    level_names: Sequence[Hashable], columns: Collection[str]
) -> list[str | None]:
    """Return a column name for each index level; None for one that repeats a column's name.

    Unnamed levels are called "index", "level_0" and so on, as in `DataFrame.reset_index`.
    """
    used_names = {name.casefold() for name in columns}
    default_names = chain(["index"], (f"level_{number}" for number in count()))
    names: list[str | None] = []
    for level_name in level_names:
        if level_name is None:
            level_name = next(name for name in default_names if name not in used_names)
        key = str(level_name).casefold()
        names.append(None if key in used_names else str(level_name))
        used_names.add(key)
    return names


def move_index_to_columns(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return the frame with its index as its last columns, and those columns' names.

    An unnamed index is omitted if it holds the row numbers or has duplicates.
    """
    index = frame.index
    if index.names == [None] and (index.has_duplicates or index.equals(pd.RangeIndex(len(index)))):
        return frame, []
    names = get_level_column_names(index.names, list(map(str, frame.columns)))
    levels = {
        name: index.get_level_values(level).array
        for level, name in enumerate(names)
        if name is not None
    }
    level_frame = pd.DataFrame(levels, index=range(len(frame)))
    return pd.concat([frame.reset_index(drop=True), level_frame], axis=1), list(levels)
