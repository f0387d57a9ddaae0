import datetime
import json
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import ctm_plugin as ctm
from ctm_plugin.data.metadata import decode_metadata, to_records

TEXTS = ["cats purr softly", "dogs bark loudly", "fish swim quietly", "owls hunt nightly"]
DATES = pd.to_datetime(["2020-01-01 10:00", "2020-07-01 00:00", None, "2021-03-04 05:06"])
DECIMALS = [Decimal("1.10"), Decimal("-2.25"), None, Decimal("12345678901234567890.01")]
DURATIONS = pd.to_timedelta(["1 day", "-90 min", None, "3 s"])
BYTES = [b"caf\xc3\xa9", b"\xff\x00", None, b""]


def make_arrow_column(values, arrow_type=None):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values, arrow_type)))


EXACT_COLUMNS = {
    "decimal128": make_arrow_column(DECIMALS, pa.decimal128(30, 2)),
    "decimal256": make_arrow_column(DECIMALS, pa.decimal256(50, 2)),
    "decimal_complete": make_arrow_column([Decimal("1.5")] * 4),
    "sparse_int": pd.arrays.SparseArray([0, 0, 3, 0]),
    "sparse_float": pd.arrays.SparseArray([np.nan, 1.5, np.nan, 2.0]),
    "sparse_zero_fill": pd.arrays.SparseArray([0.0, 1.5, np.nan, 0.0], fill_value=0.0),
    "sparse_bool": pd.arrays.SparseArray([False, True, False, False]),
    "sparse_text": pd.arrays.SparseArray(["a", np.nan, "b", np.nan]),
    "arrow_int": make_arrow_column([1, None, 2**62 + 1, 4]),
    "arrow_float": make_arrow_column([1.5, None, 2.0, 4.0], pa.float32()),
    "arrow_bool": make_arrow_column([True, None, False, True]),
    "arrow_large_string": make_arrow_column(["a", None, "b", "c"], pa.large_string()),
    "arrow_binary": make_arrow_column(BYTES),
    "arrow_date": make_arrow_column([datetime.date(2020, 1, day) for day in (1, 2, 3)] + [None]),
    "arrow_time": make_arrow_column([datetime.time(hour, 30) for hour in (1, 2, 3)] + [None]),
    "arrow_timestamp": make_arrow_column(DATES),
    "arrow_zoned": make_arrow_column(DATES.tz_localize("Europe/Berlin")),
    "arrow_duration": make_arrow_column(DURATIONS),
    "arrow_null": make_arrow_column([None] * 4),
    "period_month": DATES.to_period("M"),
    "period_quarter": DATES.to_period("Q"),
    "period_week": DATES.to_period("W"),
    "interval_int": pd.interval_range(0, 4),
    "interval_float": pd.arrays.IntervalArray.from_tuples([(0, 0.5), None, (1, 2), (2, np.inf)]),
    "interval_date": pd.interval_range(pd.Timestamp("2020-01-01"), periods=4, closed="left"),
    "timedelta": DURATIONS,
    "datetime": DATES,
    "zoned": DATES.tz_localize("America/New_York"),
    "fixed_offset": DATES.tz_localize(datetime.timezone(datetime.timedelta(hours=5.5))),
    "nullable_int": pd.array([1, None, 2**62 + 1, 4], "Int64"),
    "nullable_unsigned": pd.array([1, None, 2**64 - 1, 4], "UInt64"),
    "nullable_float": pd.array([1.5, None, 2, 4], "Float32"),
    "nullable_bool": pd.array([True, None, False, True], "boolean"),
    "nullable_string": pd.array(["a", None, "b", "c"], "string"),
    "complex": np.array([1 + 2j, 0, -1j, 3.5]),
    "float16": np.array([1.5, np.nan, 2, 4], np.float16),
    "long_double": np.array([1.5, 0, 2, 4], np.longdouble),
    "category": pd.Categorical(["b", "a", None, "b"], ["b", "a", "c"], ordered=True),
}
CONVERTED_COLUMNS = {
    "sparse_date": pd.arrays.SparseArray(DATES.to_numpy()),
    "arrow_string": make_arrow_column(["a", None, "b", "c"]),
    "arrow_list": make_arrow_column([["a", "b"], [], None, ["c"]]),
    "arrow_decimal_list": make_arrow_column([DECIMALS[:2], [], None, DECIMALS[:1]]),
    "arrow_fixed_list": make_arrow_column([[1, 2]] * 4, pa.list_(pa.int8(), 2)),
    "arrow_struct": make_arrow_column([{"a": 1, "b": "x"}, None, {"a": 2}, {"b": "y"}]),
    "arrow_map": make_arrow_column([[("a", 1)], [], None, []], pa.map_(pa.string(), pa.int8())),
    "arrow_dictionary": make_arrow_column(pa.array(["a", "b", None, "a"]).dictionary_encode()),
    "arrow_fixed_binary": make_arrow_column([b"ab", b"cd", None, b"ab"], pa.binary(2)),
    "category_date": pd.Categorical(DATES),
    "category_interval": pd.cut([1, 5, np.nan, 9], [0, 4, 10]),
    "category_period": pd.Categorical(DATES.to_period("Y")),
    "category_tuple": pd.Series([(1, 2), (3, 4), (1, 2), None]).astype("category"),
    "category_decimal": pd.Categorical(DECIMALS),
    "object_decimal": DECIMALS,
    "object_bytes": BYTES,
    "object_mixed": [uuid.UUID(int=1), np.complex64(1j), np.timedelta64(1, "D"), {2, 1}],
    "object_array": [np.array([1j]), np.array([1.5]), np.array([], int), None],
}
COLUMNS = EXACT_COLUMNS | CONVERTED_COLUMNS


def make_frame(name):
    return pd.DataFrame({"id": list("abcd"), "text": TEXTS, "value": COLUMNS[name]})


@pytest.mark.parametrize("name", COLUMNS)
def test_metadata_survives_save_and_load(name, tmp_path):
    corpus = ctm.Corpus.from_frame(make_frame(name))
    corpus.save(tmp_path / "corpus")
    metadata = ctm.Corpus.read(tmp_path / "corpus").metadata
    assert json.dumps(to_records(metadata)) == json.dumps(to_records(corpus.metadata))
    if name in EXACT_COLUMNS:
        pd.testing.assert_frame_equal(metadata, corpus.metadata)


@pytest.mark.parametrize("name", COLUMNS)
def test_loaded_model_answers_queries_and_accepts_documents(name, tmp_path):
    frame = make_frame(name)
    frame["title"] = frame["value"]
    model = ctm.LDA(2, iterations=5).fit(ctm.Corpus.from_frame(frame))
    model.save(tmp_path / "model")
    loaded = ctm.load(tmp_path / "model")
    assert to_records(loaded.similar("a")) == to_records(model.similar("a"))
    if name != "arrow_null":
        assert to_records(ctm.trends(loaded, "value")) == to_records(ctm.trends(model, "value"))

    addition = ctm.Corpus.from_frame(frame.assign(id=list("efgh")))
    corpus_without_metadata = ctm.Corpus.from_texts(TEXTS[:1], ["i"])
    loaded.corpus.extended(addition).extended(corpus_without_metadata).save(tmp_path / "extended")
    rows = to_records(ctm.Corpus.read(tmp_path / "extended").metadata[["value"]])
    assert rows == 2 * to_records(frame[["value"]]) + [{"value": None}]


@pytest.mark.parametrize(
    ("dtype_name", "values", "expected"),
    [
        ("decimal128(5, 2)[pyarrow]", ["1.10", None], [Decimal("1.10"), pd.NA]),
        ("list<item: string>[pyarrow]", [["a"], None], [["a"], None]),
        ("struct<a: int64>[pyarrow]", [{"a": 1}, None], [{"a": 1}, None]),
        ("geometry", ["POINT (0 1)", None], ["POINT (0 1)", None]),
    ],
)
def test_version_1_columns_load(dtype_name, values, expected):
    columns = [{"name": "value", "type": dtype_name, "values": values}]
    assert decode_metadata(columns, 2)["value"].tolist() == expected


def test_version_1_interval_categories_keep_their_values():
    column = {"name": "value", "type": "category", "values": ["(0.0, 4.0]", None]}
    column |= {"categories": ["(0, 4]", "(4, 10]"], "ordered": True}
    assert decode_metadata([column], 2)["value"].cat.codes.tolist() == [0, -1]
