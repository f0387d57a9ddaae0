import copy

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from ctm_plugin.recommend.ctr.temporal import Timeline
from ctm_plugin.recommend.feedback import TimedLikes
from tests import synthetic_data

DAY = 86_400
START = 1_600_000_000


def make_news_log(lifetime_days, seed=0):
    """Document d appears on day d, and users of its theme read it within about `lifetime_days`."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(160, size=4000)
    days = rows + rng.exponential(lifetime_days, len(rows))
    users = 4 * rng.integers(100, size=len(rows)) + rows % 4
    log = pd.DataFrame(
        {"user": [f"u{user}" for user in users], "item": [f"d{row}" for row in rows]}
    )
    return log.assign(time=START + DAY * days)[days < 160].drop_duplicates(["user", "item"])


def get_mean_row(table):
    return table.item.str[1:].astype(int).mean()


@pytest.fixture(scope="module")
def news_log():
    return make_news_log(3)


@pytest.fixture(scope="module")
def news_model(corpus, lda, news_log):
    return ctm.CTR(topics=lda).fit(corpus, news_log)


def test_recent_documents_of_the_users_theme_come_first(news_model, corpus, lda, news_log):
    table = news_model.recommend_all(n=2)
    assert get_mean_row(table) > 148
    assert (table.item.str[1:].astype(int) % 4 == table.user.str[1:].astype(int) % 4).mean() > 0.9
    untimed_model = ctm.CTR(topics=lda).fit(corpus, news_log.drop(columns="time"))
    assert get_mean_row(untimed_model.recommend_all(n=2)) < 120


def test_user_without_history_gets_what_is_trending(news_model):
    table = news_model.recommend_for(n=5)
    assert table.popular.all()
    assert get_mean_row(table) > 150


def test_half_life_follows_the_log(news_model, corpus, lda):
    slow_model = ctm.CTR(topics=lda).fit(corpus, make_news_log(30))
    fast_half_life = news_model.chosen["coefficients"]["trending_half_life"]
    assert slow_model.chosen["coefficients"]["trending_half_life"] > 2 * fast_half_life


def test_unit_of_time_does_not_matter(news_model, corpus, lda, news_log):
    log = news_log.assign(time=(news_log.time - START) / DAY)
    model = ctm.CTR(topics=lda).fit(corpus, log)
    np.testing.assert_allclose(model.scores("u1"), news_model.scores("u1"), rtol=0.05, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_times_give_the_model_without_times(corpus, lda, news_log, seed):
    times = np.random.default_rng(seed).permutation(news_log.time.to_numpy())
    shuffled_model = ctm.CTR(topics=lda).fit(corpus, news_log.assign(time=times))
    untimed_model = ctm.CTR(topics=lda).fit(corpus, news_log.drop(columns="time"))
    np.testing.assert_array_equal(shuffled_model.scores("u1"), untimed_model.scores("u1"))


def test_latest_interest_outweighs_an_earlier_one(corpus, lda):
    """Each user moves on to the next theme, at a time of their own."""
    rng = np.random.default_rng(0)
    records = [
        (f"u{user}", f"d{4 * position + (user + phase) % 4}", start + 20 * phase + step)
        for user, start in enumerate(rng.uniform(0, 300, 200))
        for phase in range(2)
        for step, position in enumerate(rng.choice(40, 20, replace=False))
    ]
    log = pd.DataFrame(records, columns=["user", "item", "time"])
    table = ctm.CTR(topics=lda).fit(corpus, log).recommend_all(n=3)
    offsets = (table.item.str[1:].astype(int) - table.user.str[1:].astype(int)) % 4
    assert (offsets == 1).mean() > 0.85


def test_publication_date_ranks_a_new_document_above_an_old_one(news_log):
    documents = synthetic_data.make_documents()
    documents["published"] = pd.to_datetime(START + DAY * np.arange(160), unit="s").astype(str)
    model = ctm.CTR(4).fit(ctm.Corpus.from_frame(documents), news_log)
    additions = synthetic_data.make_documents(8, seed=1, prefix="new").iloc[[1, 5]]
    model.add_documents(additions.assign(published=documents.published.iloc[[10, 159]].tolist()))
    old_score, new_score = model.scores("u1")[0, -2:]
    assert new_score > 2 * old_score


@pytest.mark.parametrize("late_day", [167, 260, 36_500])
def test_one_late_read_does_not_age_every_document(news_model, corpus, lda, news_log, late_day):
    late_read = pd.DataFrame({"user": ["u1"], "item": ["d5"], "time": [START + late_day * DAY]})
    retrained = ctm.CTR(topics=lda).fit(corpus, pd.concat([news_log, late_read]))
    for model in (retrained, copy.deepcopy(news_model).add_reads(late_read)):
        assert get_mean_row(model.recommend_all(n=2)) > 145
        assert get_mean_row(model.recommend_for(n=1)) > 155


@pytest.mark.parametrize(("fraction", "resolution_days"), [(0.15, 1e-3), (1, 10)])
def test_small_or_coarse_log_uses_its_times(corpus, lda, news_log, fraction, resolution_days):
    log = news_log.sample(frac=fraction, random_state=0)
    log["time"] -= log.time % (resolution_days * DAY)
    assert get_mean_row(ctm.CTR(topics=lda).fit(corpus, log).recommend_all(n=2)) > 135


def test_log_without_returning_users_still_uses_its_times(corpus, lda, news_log):
    model = ctm.CTR(topics=lda).fit(corpus, news_log.assign(user=range(len(news_log))))
    assert get_mean_row(model.recommend_for(["d157"], n=3)) > 140


def test_publication_times_in_another_unit_are_not_used(corpus, lda, news_log):
    with pytest.raises(ctm.InputError, match=r"'year' \(2000 to 2009\) are far from"):
        ctm.CTR(topics=lda).fit(corpus, news_log, published="year")


def test_mistyped_publication_date_is_not_fresh():
    likes = TimedLikes(np.zeros(100, int), np.zeros(100, int), np.arange(100.0))
    timeline = Timeline(likes, np.array([0, 101, 5000, np.nan]), time_scale=10)
    freshness = timeline.compute_item_features(99)["freshness:long"]
    np.testing.assert_allclose(freshness, [0.5 ** (99 / 20), 1, 0, 0], rtol=1e-5)


def test_model_whose_likes_all_became_dislikes_still_answers(news_model, news_log):
    model = copy.deepcopy(news_model).remove(users=sorted(set(news_log.user) - {"u1"}))
    model.add_reads(news_log[news_log.user == "u1"].assign(weight=-9, time=START + 200 * DAY))
    assert model.recommend("u1", n=2).popular.tolist() == [True, True]


def test_times_survive_saving(news_model, tmp_path):
    news_model.save(tmp_path / "model")
    np.testing.assert_array_equal(
        ctm.load(tmp_path / "model").scores("u1"), news_model.scores("u1")
    )


def test_decayed_counts_match_a_direct_sum():
    rng = np.random.default_rng(0)
    likes = TimedLikes(np.zeros(300, int), rng.integers(5, size=300), np.sort(rng.random(300)))
    weights = 0.5 ** ((0.8 - likes.times) / 0.02) * (likes.times <= 0.8)
    expected = [weights[likes.item_rows == row].sum() for row in range(5)]
    np.testing.assert_allclose(likes.count_decayed(0.8, 0.02, 5), expected, rtol=1e-4)
