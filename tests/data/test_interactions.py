import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ctm_plugin as ctm
from ctm_plugin.data.interactions import as_interactions
from tests import synthetic_data


def get_row_pairs(interactions):
    return set(zip(interactions.user_rows.tolist(), interactions.item_rows.tolist(), strict=True))


def test_input_forms_yield_the_same_interactions(corpus, tmp_path):
    frame = synthetic_data.make_reads()
    frame.to_csv(tmp_path / "reads.csv", index=False, sep=";")
    # The user "u3" and the document "d3" are at row 3.
    user_rows = frame.user.str[1:].astype(int)
    item_rows = frame.item.str[1:].astype(int)
    matrix = sparse.coo_array((np.ones(len(frame)), (user_rows, item_rows)), (80, len(corpus)))
    for reads in (
        frame,
        tmp_path / "reads.csv",
        frame.to_numpy(),
        zip(frame.user, frame.item, strict=True),
        pd.concat([frame, frame]),
        matrix,
    ):
        interactions = as_interactions(reads, corpus.index)
        assert get_row_pairs(interactions) == set(zip(user_rows, item_rows, strict=True))
        assert np.isnan(interactions.ratings).all()


def test_repeated_reads_are_one_like(corpus, lda):
    reads = synthetic_data.make_reads()
    model = ctm.CTR(topics=lda, lambda_u=1, lambda_v=1, iterations=1)
    assert model.fit(corpus, pd.concat([reads, reads])).history.likes.sum() == len(reads)


def test_minority_of_unknown_documents_is_skipped(corpus):
    with pytest.warns(ctm.DataWarning, match="1 of 3 reads.*'unknown'"):
        interactions = as_interactions([("a", "d1"), ("b", "unknown"), ("a", "d2")], corpus.index)
    assert list(interactions.users) == ["a"]
    assert get_row_pairs(interactions) == {(0, 1), (0, 2)}


def test_majority_of_unknown_documents_is_rejected(corpus):
    with pytest.raises(ctm.InputError, match="don't match"):
        as_interactions([("a", "d1"), ("a", 1), ("a", 2)], corpus.index)


def test_missing_user_error_names_the_row(corpus):
    with pytest.raises(ctm.InputError, match="row 2: the user is missing"):
        as_interactions([("a", "d1"), (None, "d2")], corpus.index)


def test_times_are_converted_to_seconds(corpus):
    dates = ["1970-01-03", "1970-01-02", "1970-01-03"]
    reads = pd.DataFrame({"user": "a", "item": ["d1", "d2", "d3"], "date": dates})
    assert as_interactions(reads, corpus.index, "date").times.tolist() == [172800, 86400, 172800]


def test_missing_time_error_names_the_row(corpus):
    reads = pd.DataFrame({"user": "a", "item": ["d1", "d2"], "date": ["2001-01-01", None]})
    with pytest.raises(ctm.InputError, match="row 2: the date is missing"):
        as_interactions(reads, corpus.index, "date")
