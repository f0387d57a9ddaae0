"""Which reads are likes and dislikes, and their confidences and times."""

import copy
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ctm_plugin as ctm
from ctm_plugin.data.interactions import as_interactions
from ctm_plugin.recommend.history import History
from tests.synthetic_data import get_theme


def test_low_rating_is_a_read_but_not_a_like(make_model, corpus, reads):
    disliked_items = [f"d{row}" for row in range(1, 100, 4)]
    dislikes = pd.DataFrame({"user": "u0", "item": disliked_items, "rating": 1})
    with pytest.warns(ctm.DataWarning, match="reach 4"):
        model = make_model().fit(corpus, pd.concat([reads.assign(rating=5), dislikes]))
    assert set(model.recommend("u0").item.map(get_theme)) == {"space"}
    assert set(model.recommend("u0", 200).item).isdisjoint(disliked_items)

    model.add_reads([("no-likes", "d1", 1)])
    assert model.recommend("no-likes").popular.all()


def test_ratings_that_are_all_one_do_not_set_min_rating(ctr):
    model = copy.deepcopy(ctr)
    with pytest.warns(ctm.DataWarning, match="Every rating is 1"):
        model.add_reads([("a", "d0", 1)])
    with pytest.warns(ctm.DataWarning, match="reach 4"):
        model.add_reads([("b", "d0", 1), ("c", "d0", 5)])
    assert [model.recommend(user).popular.all() for user in "abc"] == [False, True, False]


def test_repeated_read_in_a_matrix_raises_its_confidence(ctr, corpus):
    matrix = ctr.history.likes.copy()
    matrix.data[0] = 2
    with pytest.warns(ctm.DataWarning, match="repeated"):
        history = History.from_interactions(
            as_interactions(matrix, corpus.index), len(corpus), None
        )
    assert history.feedback.matrix.data.tolist() == [1.5] + [1] * (matrix.nnz - 1)


def test_selection_keeps_each_rating_with_its_read(corpus):
    reads = [("a", "d0", 1), ("a", "d2", 5), ("b", "d1", 4), ("c", "d2", 0), ("c", "d3", 3)]
    history = History.from_interactions(as_interactions(reads, corpus.index), len(corpus), 3)
    subset = history.select_documents(np.array([1, 2, 3])).select_users(np.array([0, 2]))
    assert subset.users.values == ["a", "c"]
    assert subset.seen.toarray().tolist() == [[0, 1, 0], [0, 1, 1]]
    assert subset.ratings.tolist() == [5, 0, 3]
    assert subset.popularity.tolist() == [0, 1, 1]


@pytest.fixture
def make_reads(corpus):
    """Validate one user's reads. By default, each row is of another document."""

    def validate_columns(rows=None, **columns):
        rows = range(len(next(iter(columns.values())))) if rows is None else rows
        log = pd.DataFrame({"user": "a", "item": [f"d{row}" for row in rows], **columns})
        return as_interactions(log, corpus.index)

    return validate_columns


@pytest.fixture
def make_history(make_reads, corpus):
    def build_history(rows=None, min_rating=None, **columns):
        return History.from_interactions(make_reads(rows, **columns), len(corpus), min_rating)

    return build_history


def test_plain_log_has_confidence_one_and_no_times(make_history):
    feedback = make_history([0, 1, 2]).feedback
    assert feedback.matrix.data.tolist() == [1, 1, 1]
    assert feedback.times is None


@pytest.mark.parametrize("unit", [1, 1e-3, 6e4])
def test_confidence_is_concave_bounded_and_independent_of_the_unit(make_history, unit):
    history = make_history(weight=unit * np.array([1, 1, 1, 2, 1e9, 0, -1]))
    np.testing.assert_allclose(history.feedback.matrix.data, [1, 1, 1, 1.5, 3, -1], rtol=1e-6)
    assert (history.seen.nnz, history.likes.nnz) == (7, 5)


def test_repeats_add_up_and_keep_the_first_time(make_history):
    feedback = make_history([2, 0, 1, 2], time=[9, 5, 6, 7]).feedback
    assert feedback.matrix.data.tolist() == [1, 1, 1.5]
    assert feedback.times.tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    ("events", "expected_sign"),
    [
        (["view", "like", "dislike"], -1),
        (["dislike", "view", "view"], -1),
        (["view", "dislike", "like"], 1),
    ],
)
def test_dislike_applies_until_a_later_like(make_history, make_reads, events, expected_sign):
    history = make_history([1], event=["view"])
    for event in events:
        history = history.append_reads(make_reads([0], event=[event]))
    reversed_history = make_history([0, 0, 0, 1], event=[*events[::-1], "view"], time=[3, 2, 1, 0])
    assert np.sign(history.confidences[0]) == expected_sign
    assert np.sign(reversed_history.confidences[0]) == expected_sign


def test_live_updates_agree_with_retraining(make_history, make_reads):
    columns = {"weight": [30, 30, 30, 30, 60, -30], "time": [1, 2, 3, 4, 0, 6]}
    rows = [0, 1, 2, 3, 0, 1]
    reads = make_reads(rows, **columns)
    live = History.from_interactions(reads.select_rows(np.arange(4)), 160, None)
    live = live.append_reads(reads.select_rows(np.array([4, 5])))
    for feedback in (live.feedback, make_history(rows, **columns).feedback):
        np.testing.assert_allclose(feedback.matrix.data, [1.8, -1, 1, 1])
        assert feedback.times.tolist() == [0, 2, 3, 4]


def test_read_without_time_or_weight_is_the_latest_and_typical(make_history, make_reads):
    history = make_history([0, 1, 1, 2], weight=[40] * 4, time=[1, 2, 9, 3])
    feedback = history.append_reads(make_reads([3])).feedback
    assert (feedback.matrix.data[-1], feedback.times[-1]) == (1, 9)


def test_latest_rating_applies_across_updates(make_history, make_reads):
    history = make_history([0, 0, 1], 4, rating=[5, 1, 5], time=[20, 10, 10])
    assert history.confidences.tolist() == [1, 1]
    history = history.append_reads(make_reads([0, 1], rating=[2, 2], time=[15, 15]))
    assert history.ratings.tolist() == [5, 2]
    assert history.times.tolist() == [10, 10]


@pytest.mark.parametrize(
    ("ratings", "message", "expected"),
    [
        ([0.5, 2, 2.5, 3.5, 4, 5], "reach 4", [-1, -1, 0, 0, 1, 1]),
        ([1, 4, 5, 7, 8, 10], "reach 7.5", [-1, -1, 0, 0, 1, 1]),
        ([0, 1], "reach 1", [-1, 1]),
        ([-1, 0, 1], "reach 0.5", [-1, 0, 1]),
        ([0, 0, 0, 0, 3, 7, 10], "4 zeros count as unrated", [1, 1, 1, 1, -1, 0, 1]),
        ([1] * 7 + [2, 2, 4, 118], "like counts", [1] * 7 + [1.5, 1.5, 2, 2.95]),
    ],
)
def test_inferred_scale_is_reported(make_history, ratings, message, expected):
    with pytest.warns(ctm.DataWarning, match=message):
        np.testing.assert_allclose(make_history(rating=ratings).confidences, expected)


def test_counts_in_a_matrix_are_weights_in_updates_too(corpus, make_reads):
    counts = np.random.default_rng(0).geometric(0.1, (3, len(corpus)))
    with pytest.warns(ctm.DataWarning, match="like counts"):
        history = History.from_interactions(
            as_interactions(sparse.csr_array(counts), corpus.index), len(corpus), None
        )
    history = history.append_reads(make_reads(rating=[2 * np.median(counts)]))
    assert history.is_like.all()
    assert history.confidences[-1] == 1.5
    assert not history.rating_matrix.nnz


@pytest.mark.parametrize(("outlier", "min_rating"), [(55, None), (55, 4), (8, None), (-99, None)])
def test_outlier_is_refused_by_row(make_history, outlier, min_rating):
    with pytest.raises(ctm.InputError, match=f"row 16: the rating {outlier} is outside"):
        make_history(None, min_rating, rating=[1, 2, 3, 4, 5] * 3 + [outlier])


def test_added_rating_must_be_on_the_scale(make_history, make_reads):
    history = make_history(None, 4, rating=[3, 4])
    assert history.append_reads(make_reads(rating=[5, 0.5])).confidences.tolist() == [1, -1]
    with pytest.raises(ctm.InputError, match=r"row 2: the rating 200 is outside.*0 to 5"):
        history.append_reads(make_reads(rating=[5, 200]))


def test_log_without_likes_is_refused(make_history):
    with pytest.raises(ctm.InputError, match="No read has a positive weight"):
        make_history(weight=[0, -1])


def test_removal_and_selection_keep_confidences_and_times(make_history):
    history = make_history(weight=[1, 1, -1, 2], time=[5, 6, 7, 8])
    history = history.remove_reads(np.array([0, 0]), np.array([1, 99]))
    feedback = history.select_documents(np.array([1, 2, 3])).append_documents(1).feedback
    assert feedback.matrix.toarray().tolist() == [[0, -1, 1.5, 0]]
    assert feedback.times.tolist() == [7, 8]


def test_saving_keeps_every_field(make_history, ctr, tmp_path):
    history = make_history(
        [0, 0, 1, 2], 4, rating=[5, 1, None, None], weight=[2, 3, -4, 5], time=[4, 3, 2, 1]
    )
    model = copy.deepcopy(ctr).remove(users=ctr.users.values[1:])
    model.history = history
    model.save(tmp_path)
    loaded = ctm.load(tmp_path).history
    np.testing.assert_equal(tuple(loaded.values), tuple(history.values))
    assert (loaded.scale, loaded.read_weight, loaded.like_weight) == (history.scale, 3, 5)
    assert loaded.times.tolist() == [3, 2, 1]


def test_low_ratings_of_format_1_are_not_dislikes(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "saved" / "v1" / "ctr.zip") as archive:
        archive.extractall(tmp_path / "v1")
    ctm.load(tmp_path / "v1").save(tmp_path / "v2")
    history = ctm.load(tmp_path / "v2").history
    assert (history.ratings <= 2).any()
    np.testing.assert_array_equal(history.confidences, history.is_like)


def test_low_ratings_lower_the_ranks_of_similar_documents(corpus, lda, reads):
    model = ctm.CTR(topics=lda, min_rating=4).fit(corpus, reads.assign(rating=5))
    for user, rating in (("neutral", 3), ("critic", 0.5)):
        model.add_reads([(user, "d0", 5), (user, "d1", 5)])
        model.add_reads([(user, f"d{row}", rating) for row in range(5, 100, 4)])
    neutral_count, critic_count = (
        (model.recommend(user, 30).item.map(get_theme) == get_theme("d1")).sum()
        for user in ("neutral", "critic")
    )
    assert critic_count < neutral_count
