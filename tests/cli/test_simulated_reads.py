import numpy as np
import pandas as pd
import pytest

from ctm_plugin.cli.simulated_reads import INTEREST_PATTERNS, USER_COUNT, simulate_reads

INTEREST_COUNT = len(INTEREST_PATTERNS)


@pytest.fixture(scope="module")
def log():
    reads = simulate_reads(pd.Series(INTEREST_PATTERNS * 300))
    return reads.assign(interest=reads.item % INTEREST_COUNT)


def test_every_user_has_twenty_distinct_likes(log):
    like_counts = log[log.event == "like"].groupby("user").size()
    assert like_counts.index.tolist() == list(range(USER_COUNT))
    assert set(like_counts) == {20}
    assert not log.duplicated(["user", "item"]).any()


def test_reads_of_a_document_cluster_in_time(log):
    days = (log.time - log.time.min()).dt.days
    assert days.groupby(log.item).std().median() < 15 < 90 < days.std()


def test_a_third_of_users_change_interest(log):
    interests = log[log.event == "like"].groupby("user").interest
    assert (interests.first() == np.arange(USER_COUNT) % INTEREST_COUNT).all()
    assert (interests.first() != interests.last()).mean() == pytest.approx(1 / 3, abs=0.01)


def test_dislikes_are_about_other_interests(log):
    dislikes = log[log.event == "dislike"]
    assert 0.01 < len(dislikes) / len(log) < 0.05
    assert (dislikes.interest != dislikes.user % INTEREST_COUNT).all()
