"""The table of one user's reads."""

import numpy as np
import pandas as pd

from ctm_plugin.data import Corpus
from ctm_plugin.recommend.history import History
from ctm_plugin.topics import get_title_column

_UNIX_TIME_RANGE = (1e8, 4e9)  # 1973 to 2096; other times are in the log's own units


def build_library_table(history: History, corpus: Corpus, user_row: int) -> pd.DataFrame:
    """Return the columns item, rating, time and weight if the log has them, and title."""
    entries = slice(*history.seen.indptr[user_row : user_row + 2])
    item_rows = history.seen.indices[entries]
    columns = {"item": corpus.index.get_ids(item_rows), "rating": history.ratings[entries]}
    if (times := history.times) is not None:
        columns["time"] = times[entries]
        if _UNIX_TIME_RANGE[0] <= times.max() < _UNIX_TIME_RANGE[1]:
            columns["time"] = np.round(times[entries] * 1e6).astype("datetime64[us]")
    values = history.values
    # Without weights in the log, an unrated read weighs 1 and a rating 0.
    if values.dislikes.any() or (values.weights != np.isnan(values.ratings)).any():
        dislikes = values.dislikes[entries]
        columns["weight"] = np.where(dislikes > 0, -dislikes, values.weights[entries])
    return pd.DataFrame({**columns, **get_title_column(corpus, item_rows)})
