import gensim
import numpy as np
import pytest

import ctm_plugin as ctm
from tests.synthetic_data import get_theme

PAPER_PARAMETERS = {"lambda_u": 0.01, "lambda_v": 100, "use_words": False}


def test_words_rank_cold_start_documents_without_topics(corpus, reads):
    model = ctm.CTR(1).fit(corpus, reads)
    items = model.recommend("u2", 5, candidates=corpus.ids[140:]).item
    assert set(items.map(get_theme)) == {"law"}


def test_paper_model_scores_by_dot_product(paper_ctr):
    expected_scores = paper_ctr.user_vectors @ paper_ctr.item_vectors.T
    np.testing.assert_allclose(paper_ctr.scores(paper_ctr.users.values), expected_scores, atol=1e-6)


def test_objective_matches_the_paper(corpus, lda, reads):
    model = ctm.CTR(topics=lda, iterations=5, **PAPER_PARAMETERS).fit(corpus, reads)
    is_active = model.history.popularity > 0
    likes = model.history.likes.toarray()[:, is_active]
    errors = likes - model.user_vectors @ model.item_vectors[is_active].T
    offsets = model.item_vectors - model.doc_topics
    loss = (np.where(likes > 0, 1, 0.01) * errors**2).sum()
    penalty = 0.01 * (model.user_vectors**2).sum() + 100 * (offsets**2).sum()
    assert model.trace.objective.iloc[-1] == pytest.approx(-(loss + penalty) / 2, rel=5e-3)
    assert not offsets[~is_active].any()


@pytest.mark.parametrize("joint", [False, True])
def test_objective_increases_and_only_joint_fit_changes_topics(corpus, lda, reads, joint):
    model = ctm.CTR(topics=lda, joint=joint, iterations=12, **PAPER_PARAMETERS).fit(corpus, reads)
    objective = model.trace.objective.to_numpy()
    assert objective[-1] > objective[0]
    assert (np.diff(objective) > -1e-4 * abs(objective[0])).all()
    assert np.array_equal(model.get_topics(), lda.get_topics()) != joint


def test_large_lambda_v_keeps_item_vectors_at_topic_proportions(corpus, lda, reads):
    model = ctm.CTR(topics=lda, **PAPER_PARAMETERS | {"lambda_v": 1e7}).fit(corpus, reads)
    np.testing.assert_allclose(model.item_vectors, lda.doc_topics, atol=1e-4)


def test_gensim_topics_are_mapped_by_word(corpus, reads):
    reversed_corpus = ctm.Corpus.from_counts(corpus.counts[:, ::-1], corpus.words[::-1])
    gensim_model = gensim.models.LdaModel(
        reversed_corpus, 8, reversed_corpus.dictionary, passes=5, random_state=0
    )
    model = ctm.CTR(topics=gensim_model).fit(corpus, reads)
    assert set(model.recommend("u1").item.map(get_theme)) == {"cooking"}
    np.testing.assert_allclose(model.get_topics(), gensim_model.get_topics(), atol=1e-6)


def test_rename_does_not_affect_the_source_model(corpus, lda, reads):
    ctm.CTR(topics=lda).fit(corpus, reads).rename(0, "Renamed")
    assert lda.topics.labels[0] != "Renamed"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"num_topics": 9}, "num_topics is 9, but the topics argument has 4"),
        ({"joint": True, "use_words": True}, "joint=True requires use_words=False"),
        ({"use_words": False, "word_weight": 2}, "word_weight has no effect"),
    ],
)
def test_conflicting_parameters_are_rejected(corpus, lda, reads, parameters, message):
    with pytest.raises(ctm.InputError, match=message):
        ctm.CTR(topics=lda, **parameters).fit(corpus, reads)


def test_first_like_preserves_most_of_a_cold_start_score(corpus, lda, reads):
    model = ctm.CTR(topics=lda, new_weight=4).fit(corpus, reads)
    previous_score = model.scores("u2")[0, 150]
    model.add_reads([("u6", "d150")])
    assert model.scores("u2")[0, 150] > 0.8 * previous_score
