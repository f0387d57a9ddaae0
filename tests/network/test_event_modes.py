import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

import ctm_plugin as ctm
from ctm_plugin.exceptions import NotFittedError

# In month t, persons 10t to 10t + 4 contact persons 10t + 5 to 10t + 9.
TEAMS = np.arange(900) // 300
SENDER_OFFSETS, RECEIVER_OFFSETS = np.random.default_rng(0).integers(5, size=(2, 900))
HOURS = 31 * 24 * TEAMS + np.arange(900) % 300
EVENTS = pd.DataFrame(
    {
        "source": 10 * TEAMS + SENDER_OFFSETS,
        "target": 10 * TEAMS + 5 + RECEIVER_OFFSETS,
        "time": pd.Timestamp("2001-01-01") + pd.to_timedelta(HOURS, "h"),
    }
)
TRAIN = EVENTS[::2]
TEST = EVENTS[1::2]
# Two modes with no person in common, of 30 and 10 events.
PAIRS = [("a", "b")] * 30 + [("c", "d")] * 10


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A loaded model, fitted to every training event twice."""
    directory = tmp_path_factory.mktemp("model")
    with pytest.warns(ctm.DataWarning, match="450 rows repeat"):
        ctm.EventModes(3).fit(pd.concat([TRAIN, TRAIN])).save(directory)
    return ctm.load(directory)


def test_modes_are_the_teams(model):
    expected_senders = [list(range(start, start + 5)) for start in (0, 10, 20)]
    assert sorted(map(sorted, model.modes().source)) == expected_senders
    assert set(model.suggest_receivers(12, 5).target) == set(range(15, 20))
    assert model.activity().groupby("time").share.max().min() > 0.95


def test_held_out_likelihood_exceeds_that_of_one_mode(model):
    baseline = ctm.EventModes(1).fit(TRAIN).probabilities(TEST.source, TEST.target)
    assert np.log(model.probabilities(TEST.source, TEST.target) / baseline).mean() > 1


def test_pair_probabilities_sum_to_one(model):
    ids = list(model.events.node_ids)
    assert model.probabilities(np.repeat(ids, 30), np.tile(ids, 30)).sum() == pytest.approx(1)


def test_results_are_independent_of_workers(model):
    serial = ctm.EventModes(3, workers=1).fit(TRAIN)
    np.testing.assert_array_equal(serial.probabilities([0], [5]), model.probabilities([0], [5]))


def test_transform_assigns_events_to_the_listed_modes(model):
    posteriors = model.transform(TEST)
    sender_modes = model.modes().explode("source").set_index("source")["mode"]
    np.testing.assert_array_equal(posteriors.argmax(axis=1), sender_modes[TEST.source])
    np.testing.assert_allclose(posteriors.sum(axis=1), 1)
    assert posteriors.max(axis=1).min() > 0.99


def test_transform_matches_bayes_rule_and_marginalizes_unknown_persons():
    model = ctm.EventModes(2).fit(PAIRS)
    sender_beta, receiver_beta = model._betas
    mode_counts = np.array([30, 10])
    prior = mode_counts + 1
    sender_a = (np.array([30, 0]) + sender_beta) / (mode_counts + 4 * sender_beta)
    receiver_d = (np.array([0, 10]) + receiver_beta) / (mode_counts + 4 * receiver_beta)
    joint = np.array([prior * sender_a * receiver_d, prior * sender_a, prior * receiver_d, prior])

    with pytest.warns(ctm.DataWarning, match=r"3 of 4 events .* row 2") as records:
        posteriors = model.transform([("a", "d"), ("a", "secret"), (None, "d"), ("x", "y")])
    np.testing.assert_allclose(posteriors, joint / joint.sum(axis=1, keepdims=True))
    assert "secret" not in str(records[0].message)


def test_transform_and_feature_names_omit_empty_modes():
    model = ctm.EventModes(40).fit(PAIRS)
    mode_count = len(model.modes())
    assert mode_count < 40
    assert model.transform(PAIRS).shape == (40, mode_count)
    assert model.transform([]).shape == (0, mode_count)
    assert model.get_feature_names_out().tolist() == [f"mode_{k}" for k in model.modes()["mode"]]


def test_fit_transform_reads_an_iterator_and_keeps_duplicate_rows(model):
    events = pd.concat([TRAIN, TRAIN])
    with pytest.warns(ctm.DataWarning, match="450 rows repeat"):
        posteriors = ctm.EventModes(3).fit_transform(events.itertuples(index=False))
    assert posteriors.shape == (900, 3)
    np.testing.assert_array_equal(posteriors, model.transform(events))


def test_pipeline_classifies_events_by_their_modes():
    pipeline = clone(make_pipeline(ctm.EventModes(3), LogisticRegression()))
    assert pipeline.fit(TRAIN, TEAMS[::2]).score(TEST, TEAMS[1::2]) == 1
    assert pipeline[:1].get_feature_names_out().tolist() == ["mode_0", "mode_1", "mode_2"]


def test_fit_ignores_targets(model):
    assert not get_tags(model).target_tags.required
    with_targets = ctm.EventModes(3).fit(TRAIN, TEAMS[::2])
    np.testing.assert_array_equal(with_targets.transform(TEST), model.transform(TEST))


def test_transform_requires_a_fit():
    with pytest.raises(NotFittedError, match="Call fit"):
        ctm.EventModes().transform(PAIRS)
