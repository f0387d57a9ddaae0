"""`read_interactions`: column names, events and weights."""

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from ctm_plugin.data import as_interactions
from ctm_plugin.utils import IdIndex


def make_log(**columns):
    row_count = len(next(iter(columns.values())))
    return pd.DataFrame({"user": "a", "item": [f"d{row}" for row in range(row_count)], **columns})


@pytest.mark.parametrize(
    "header",
    [
        "userId,movieId,timestamp,plays,stars",
        "Customer ID,article_id,created_at,dwell_time,Rating",
        "Exported log\n\nreader,asin,ts,count,score",
    ],
)
def test_conventional_names_are_recognized(header, corpus, tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(f"{header}\n007,d3,100,2,4.5\n")
    expected = {"user": "007", "item": "d3", "time": 100, "weight": 2, "rating": 4.5}
    assert ctm.read_interactions(path).to_dict("records") == [expected]
    reads = as_interactions(path, corpus.index)
    assert [*reads.item_rows, *reads.times, *reads.weights, *reads.ratings] == [3, 100, 2, 4.5]


def test_named_columns_override_conventional_names():
    log = make_log(who=["b"], stars=[1], at=pd.to_datetime(["2020-01-02"]))
    reads = ctm.read_interactions(log, user="who", time="at", rating=False)
    expected = {"user": "b", "item": "d0", "time": pd.Timestamp("2020-01-02")}
    assert reads.to_dict("records") == [expected]


@pytest.mark.parametrize(
    ("log", "arguments", "message"),
    [
        (
            pd.DataFrame({"user": [1], "book_id": [1], "post_id": [1]}),
            {},
            "'book_id' or 'post_id'.*--item-column",
        ),
        (pd.DataFrame({"who": [1], "item": [1]}), {}, "no column 'user'.*--user-column"),
        (make_log(plays=[1]), {"weight": "plays", "rating": "plays"}, "both name"),
        (make_log(plays=[1]), {"event_weights": {"view": 1}}, "needs the event column"),
        (make_log(plays=[1]), {"day_first": True}, "needs the time column"),
        (make_log(event=["view"]), {"event_weights": {"view": np.nan}}, "finite number"),
        (make_log(event=["view", "save"]), {"event_weights": {"view": 1}}, "row 2.*'save'"),
        (make_log(disliked=[True]), {}, "'disliked' seems to mark dislikes"),
        (make_log(stars=["5", "five"]), {}, "row 2.*'five'"),
        (make_log(plays=["3", "1,250"]), {}, "row 2.*'1,250'"),
        (make_log(time=["soon"]), {"time": "time"}, "row 1: 'soon' is not a date"),
    ],
)
def test_error_names_the_cause(log, arguments, message):
    with pytest.raises(ctm.InputError, match=message):
        ctm.read_interactions(log, **arguments)


@pytest.mark.parametrize("column", ["event_type", "type"])
def test_default_event_weights(column):
    events = ["page_view", "Saved", "impression", "thumbs_down", "skip", "poke"]
    with pytest.warns(ctm.DataWarning, match="count as likes: 'poke'"):
        reads = ctm.read_interactions(make_log(**{column: events}))
    assert reads.set_index("item").weight.to_dict() == {
        "d0": 1,
        "d1": 2,
        "d3": -2,
        "d4": 0,
        "d5": 1,
    }


def test_type_column_without_events_is_ignored():
    assert list(ctm.read_interactions(make_log(type=["essay", "review", "poem"]))) == [
        "user",
        "item",
    ]


def test_numeric_events_match_their_weights():
    reads = ctm.read_interactions(make_log(event=[1.0, 2.0]), event_weights={"1": 3, 2: -1})
    assert reads.weight.tolist() == [3, -1]


def test_event_weights_multiply_row_weights():
    log = make_log(event=["view", "view", "save", "hide"], dwell_time=[10, 30, None, 0])
    reads = ctm.read_interactions(log, event_weights={"view": 1, "save": 4, "hide": -1})
    assert reads.weight.tolist() == [10, 30, 80, -20]


def test_boolean_ratings_are_zero_and_one():
    assert ctm.read_interactions(make_log(liked=[True, False])).rating.tolist() == [1, 0]


def test_inferred_time_column_that_does_not_parse_is_ignored(corpus):
    with pytest.warns(ctm.DataWarning, match="'morning'.*'time' is ignored"):
        assert as_interactions(make_log(time=["morning"]), corpus.index).times is None


def test_inferred_weight_column_without_numbers_is_ignored():
    with pytest.warns(ctm.DataWarning, match="'duration' is ignored"):
        assert "weight" not in ctm.read_interactions(make_log(duration=["3:45"]))


def test_null_markers_are_blank_times_and_weights(tmp_path):
    (tmp_path / "log.csv").write_text("user,item,time,plays\na,d1,5,NULL\na,d2,NA,2\n")
    reads = ctm.read_interactions(tmp_path / "log.csv")
    np.testing.assert_array_equal(reads[["time", "weight"]], [[5, np.nan], [np.nan, 2]])


def test_date_is_preferred_to_a_time_of_day(corpus):
    log = make_log(time=["12:30"], date=["1970-01-02"])
    assert as_interactions(log, corpus.index).times.tolist() == [86400]


def test_blank_time_is_the_oldest(corpus):
    with pytest.warns(ctm.DataWarning, match="1 of 3 reads have no time.*row 2"):
        assert as_interactions(make_log(time=[9, None, 5]), corpus.index).times.tolist() == [
            9,
            5,
            5,
        ]


def test_selected_interactions_keep_their_values_and_locations(corpus):
    reads = as_interactions(make_log(time=[7, 8, 9], weight=[1, 2, 3]), corpus.index)
    subset = as_interactions(reads.select_rows(reads.times > 8), corpus.index)
    assert [*subset.item_rows, *subset.times, *subset.weights] == [2, 9, 3]
    assert subset.describe_read(0).endswith("row 3")
    with pytest.raises(ctm.InputError, match="other documents"):
        as_interactions(subset, IdIndex(["d2"], "document"))
