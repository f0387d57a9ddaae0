"""Event logs: directed contacts from a source to a target, with optional times."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ctm_plugin.exceptions import InputError
from ctm_plugin.io import TableLike, as_table, parse_times
from ctm_plugin.utils import IdIndex, emit_warning


class Events(NamedTuple):
    """A validated event log.

    node_ids: the ids of all sources and targets.
    endpoints: (2, event_count) uint32 rows of `node_ids`; the sources, then the targets.
    times: one row per event, with the column "time" if the log has it.
    """

    node_ids: IdIndex
    endpoints: np.ndarray
    times: pd.DataFrame


def as_events(events: TableLike, day_first: bool | None = None) -> Events:
    """Validate an event log. Rows with the same source, target and time are one event."""
    table = as_table(events, "events", ["source", "target", "time"])
    if not len(table):
        raise InputError(f"{table.source} contains no events.")
    node_ids, node_rows = IdIndex.factorize_values(table["source"] + table["target"], "person")
    missing_node = node_ids.find_rows([""])[0]
    if missing_node >= 0:
        row = int((node_rows == missing_node).argmax()) % len(table)
        raise InputError(
            f"{table.describe_row(row)}: the source or target is missing. "
            "Fill it in or remove the row."
        )
    endpoint_columns = ["source", "target"]
    log = pd.DataFrame(node_rows.reshape(2, -1).T, columns=endpoint_columns)
    if table.find_column("time"):
        log["time"] = parse_times(table["time"], table.describe_row, day_first, local=True)
        log = _drop_duplicate_events(log)
    endpoints = np.ascontiguousarray(log[endpoint_columns].to_numpy(np.uint32).T)
    return Events(node_ids, endpoints, log.drop(columns=endpoint_columns))


def _drop_duplicate_events(log: pd.DataFrame) -> pd.DataFrame:
    is_duplicate = log.duplicated() & log.time.notna()
    if is_duplicate.any():
        emit_warning(
            f"{is_duplicate.sum():,} rows repeat another row's source, target and time, "
            "and count once."
        )
    return log[~is_duplicate].reset_index(drop=True)
