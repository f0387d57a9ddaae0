"""The contexts that the models and analyses derive from metadata."""

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from ctm_plugin.data.grouping import Grouping


@pytest.mark.parametrize(
    ("values", "bins", "expected"),
    [
        ([1999, "2001", None], "decade", [[1990], [2000], []]),
        (["31.12.1999", "2001-02-03", ""], "month", [["1999-12"], ["2001-02"], []]),
        (
            ["2001-09-10", "2001-09-11"],
            ["2001-09-11"],
            [["before 2001-09-11"], ["from 2001-09-11"]],
        ),
        ([964982703, 1297090819], "year", [[2000], [2011]]),
        ([0.3, 0.7], 0.1, [[0.3], [0.7]]),
        (["20000215"], "year", [[2000]]),
        ([964982703000], "year", [[2000]]),
        ([964982703], ["2005-01-01"], [["before 2005-01-01"]]),
        ([pd.Timestamp("2000-01-01", tz="Asia/Tokyo")], "year", [[2000]]),
        ([7, 12.5], 5, [[5], [10]]),
        ([["a", "b"], "b; c", np.nan], None, [["a", "b"], ["b", "c"], []]),
    ],
)
def test_metadata_values_map_to_contexts(values, bins, expected):
    grouping = Grouping({"x": bins} if bins else {}, ";")
    contexts = grouping.build_contexts(pd.DataFrame({"x": values}), "X")
    assert [contexts.values.x[row.indices].tolist() for row in contexts.members] == expected


def test_spreadsheet_serial_dates_are_rejected_as_years():
    with pytest.raises(ctm.InputError, match="format the column as dates"):
        Grouping({"x": "year"}).build_contexts(pd.DataFrame({"x": [36906]}), "x")


def test_split_preserves_every_document_and_its_metadata():
    texts = ["", "Dr. Cats won. Dogs lost!\n\nBirds sang.", "", "Fish."]
    corpus = ctm.Corpus.from_texts(texts, list("abcd"), {"year": [1, 2, 3, 4]})
    sentences = corpus.split("sentences")
    assert list(sentences.texts) == ["", "Dr. Cats won.", "Dogs lost!", "Birds sang.", "", "Fish."]
    assert sentences.metadata.year.tolist() == [1, 2, 2, 2, 3, 4]
    assert sentences.ids[2] == "b#1"
    assert sentences.counts.sum() == corpus.counts.sum()
    assert len(corpus.split()) == 5
