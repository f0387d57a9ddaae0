"""The class hierarchy, inputs and rankings that CTR and CTPF share."""

import warnings

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from ctm_plugin.recommend.recommender import Recommender
from ctm_plugin.topics.model import TopicModel
from tests.synthetic_data import find_topic, get_theme


@pytest.mark.parametrize("model_class", [ctm.CTR, ctm.CTPF])
def test_model_is_three_classes_deep(model_class):
    assert model_class.__mro__ == (model_class, Recommender, TopicModel, object)


@pytest.mark.parametrize("model_class", [ctm.CTR, ctm.CTPF])
def test_model_implements_every_abstract_method(model_class):
    """Without ABC, instantiation does not check this."""
    abstract_names = {
        name
        for name, member in vars(Recommender).items()
        if getattr(member, "__isabstractmethod__", False)
    }
    assert abstract_names
    assert abstract_names <= vars(model_class).keys()


@pytest.mark.parametrize("model_class", [ctm.CTR, ctm.CTPF])
@pytest.mark.parametrize("input_form", ["texts", "matrix"])
def test_fit_accepts_texts_and_count_matrix(model_class, input_form, corpus, ctr):
    documents = list(corpus.texts) if input_form == "texts" else corpus.counts
    model = model_class(4).fit(documents, ctr.history.likes)
    assert model.corpus.ids == list(range(160))
    assert (model.recommend(2, n=5).item % 4).tolist() == [2] * 5


@pytest.mark.parametrize("user_count", [1, 40, 2000])
@pytest.mark.parametrize("model_class", [ctm.CTR, ctm.CTPF])
def test_one_read_per_user_fits_without_numpy_warnings(corpus, lda, model_class, user_count):
    reads = [(f"u{user}", f"d{user % 140}") for user in range(user_count)]
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        model = model_class(topics=lda).fit(corpus, reads)
        items = model.recommend("u0", n=5).item
    assert len(items) == 5
    if model_class is ctm.CTR:
        assert set(items.map(get_theme)) == {"space"}


def test_recommend_ranks_unread_documents_of_the_users_theme_first(model, reads):
    read_items = set(reads.item[reads.user == "u2"])
    expected_items = {f"d{row}" for row in range(2, 160, 4)} - read_items
    assert set(model.recommend("u2", n=len(expected_items)).item) == expected_items
    assert len(model.recommend("u2", n=1000)) == 160 - len(read_items)


def test_recommend_rejects_unknown_user(ctr):
    with pytest.raises(ctm.InputError, match="Unknown user 'nobody'"):
        ctr.recommend("nobody")


def test_recommend_all_matches_scores_and_recommend(model):
    table = model.recommend_all(7)
    scores = model.scores(model.users.values)
    user_rows = model.users.get_rows(table.user)
    item_rows = model.corpus.index.get_rows(table.item)
    assert len(table) == 80 * 7
    np.testing.assert_allclose(table.score, scores[user_rows, item_rows], rtol=1e-4)
    expected_scores = model.recommend("u3", 7).score
    np.testing.assert_allclose(table.score[table.user == "u3"], expected_scores, rtol=1e-4)


def test_likely_readers_match_scores(model):
    table = model.likely_readers("d150", 20)
    assert table["rank"].tolist() == list(range(1, 21))
    assert {int(user[1:]) % 4 for user in table.user} == {2}
    np.testing.assert_allclose(table.score, model.scores(table.user)[:, 150], rtol=1e-4)


def test_candidates_and_exclude_restrict_the_ranking(model):
    filters = {"candidates": ["d150", "d151", "d154"], "exclude": "d154"}
    assert model.recommend("u2", **filters).item.tolist() == ["d150", "d151"]
    assert set(model.recommend_all(**filters).item) == {"d150", "d151"}
    assert model.recommend("u2", candidates=[]).empty


def test_anonymous_user_with_the_same_likes_gets_the_same_scores(model, reads):
    table = model.recommend_for(reads.item[reads.user == "u1"])
    np.testing.assert_allclose(table.score, model.recommend("u1").score, rtol=0.03)


@pytest.mark.parametrize(
    ("query", "expected_theme"),
    [({"text": "a guitar and piano concert"}, "music"), ({"items": ["d0", "d4"]}, "space")],
)
def test_recommend_for_follows_items_and_text(model, query, expected_theme):
    table = model.recommend_for(**query)
    assert set(table.item.map(get_theme)) == {expected_theme}
    assert not table.popular.any()


def test_text_of_unknown_words_falls_back_to_popularity(model, reads):
    with pytest.warns(ctm.DataWarning, match="no word"):
        table = model.recommend_for(text="zzz")
    assert table.popular.all()
    assert table.score[0] == pytest.approx(reads.item.value_counts().max() / 80)


def test_library_and_libraries_list_the_reads(model, reads):
    assert set(model.library("u5").item) == set(reads.item[reads.user == "u5"])
    assert dict(model.libraries().to_numpy()) == reads.user.value_counts().to_dict()


def test_profile_starts_with_the_users_theme(model):
    assert model.profile("u1").topic[0] == find_topic(model, "cooking")


def test_document_read_outside_its_topic_is_corrected_and_listed(make_model, corpus, reads):
    """d140 is about space, and only users of the theme cooking read it."""
    users = [f"u{user}" for user in range(1, 80, 4)]
    all_reads = pd.concat([reads, pd.DataFrame({"user": users, "item": "d140"})])
    model = make_model().fit(corpus, all_reads)
    space = find_topic(model, "space")
    cooking = find_topic(model, "cooking")

    table = model.readership(not_about=0.05)
    assert table.columns.tolist() == ["topic", "label", "list", "rank", "item", "score", "title"]
    top_items = table[table["rank"] == 1].set_index(["topic", "list"]).item
    assert top_items[space, "about it, read elsewhere"] == "d140"
    assert top_items[cooking, "not about it, read here"] == "d140"
    corrections = model.corrections("d140").set_index("topic")
    assert corrections.after[cooking] > corrections.before[cooking] + 0.03


def test_unread_document_has_no_correction(model):
    corrections = model.corrections("d150")
    np.testing.assert_allclose(corrections.after, corrections.before, atol=1e-4)


def test_warning_is_attributed_to_the_caller(model):
    with pytest.warns(ctm.DataWarning) as records:
        model.transform(["xyzzy"])
    assert records[0].filename == __file__
