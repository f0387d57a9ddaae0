import copy

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ctm_plugin as ctm
from ctm_plugin.recommend.ctr.coefficients import Coefficients
from ctm_plugin.recommend.ctr.factors import Penalties
from ctm_plugin.recommend.ctr.held_out import split_at_random
from ctm_plugin.recommend.ctr.tuning import (
    PAPER_MODEL_PENALTIES,
    WORD_MODEL_PENALTIES,
    search_parameter,
)
from ctm_plugin.recommend.feedback import Feedback
from ctm_plugin.recommend.metrics import compute_ranking_metrics
from ctm_plugin.recommend.splits import split_likes
from ctm_plugin.utils.sparse import count_column_nonzeros, to_canonical_csr
from tests import synthetic_data

INITIAL = Penalties(1, 2, 3, 4)


@pytest.fixture(scope="module")
def community_split():
    """Training and test likes of 320 users. Each reads one of 8 blocks of 20 documents.

    A block holds every theme equally, so only the likes can identify it, and not the text.
    """
    is_same_block = np.arange(320)[:, None] % 8 == np.arange(160) // 20
    rng = np.random.default_rng(0)
    probabilities = np.where(is_same_block, 0.5, 0.01)
    likes = to_canonical_csr(rng.random(probabilities.shape) < probabilities, np.float32)
    return split_likes(likes, rng.random(likes.nnz) < 0.2)


@pytest.fixture(scope="module")
def tuned_ctr(corpus, lda, community_split):
    train, _ = community_split
    return ctm.CTR(topics=lda).fit(corpus, train)


def compute_recall(model, community_split, threads):
    metrics = compute_ranking_metrics(model.scores, *community_split, np.arange(160), [10], threads)
    return metrics["recall@10"]


def make_unimodal_loss(optimum):
    """Return a function of `lambda_u` whose minimum is at `optimum`."""
    return lambda penalties: np.log(penalties.lambda_u / optimum) ** 2


@pytest.mark.parametrize(
    ("optimum", "expected"), [(8, 8), (7, 8), (0.25, 0.25), (1, 1), (1000, 16), (0.001, 1 / 16)]
)
def test_search_moves_toward_the_optimum_for_at_most_four_steps(optimum, expected):
    result = search_parameter(INITIAL, "lambda_u", 2, make_unimodal_loss(optimum))
    assert result == Penalties(expected, 2, 3, 4)


@pytest.mark.parametrize(("optimum", "expected"), [(4, 4), (0.25, 1)])
def test_search_only_increases_unless_it_can_decrease(optimum, expected):
    loss = make_unimodal_loss(optimum)
    assert search_parameter(INITIAL, "lambda_u", 2, loss, can_decrease=False).lambda_u == expected


def test_search_ignores_negligible_improvement():
    assert search_parameter(INITIAL, "lambda_u", 2, lambda values: -1e-4 * values[0]) == INITIAL


def test_random_split_partitions_the_likes_and_makes_young_documents(community_split):
    likes, _ = community_split
    split = split_at_random(Feedback(likes), np.random.default_rng(0))
    assert (split.train.matrix + split.test != likes).nnz == 0
    like_counts = count_column_nonzeros(split.train.matrix)
    is_young = like_counts < 0.4 * count_column_nonzeros(likes)
    assert is_young.mean() == pytest.approx(0.2, abs=0.07)
    assert 0 < (like_counts == 0).sum() < is_young.sum()
    assert split.test[:, ~is_young].nnz / likes[:, ~is_young].nnz == pytest.approx(0.2, abs=0.03)
    assert split.is_large_enough


def test_first_like_changes_a_new_documents_exposure_little(corpus, lda):
    reads = synthetic_data.make_reads(users=400, readable=148)
    first_reads = pd.DataFrame({"user": f"u{row}", "item": f"d{row}"} for row in range(148, 160))
    unread = ctm.CTR(topics=lda).fit(corpus, reads)
    live = copy.deepcopy(unread).add_reads(first_reads)
    retrained = ctm.CTR(topics=lda).fit(corpus, pd.concat([reads, first_reads]))
    relative_scores = []
    for model in (unread, live, retrained):
        scores = model.scores([f"u{user}" for user in range(0, 100, 4)])
        relative_scores.append(scores[:, 148::4].mean() / scores[:, :148:4].mean())
    assert 0.3 < min(relative_scores) <= max(relative_scores) < 1.5 * min(relative_scores)


def test_erasing_its_only_reader_changes_a_documents_score_little(corpus, lda):
    first_reads = pd.DataFrame({"user": ["only"] * 3, "item": ["d0", "d4", "d148"]})
    reads = pd.concat([synthetic_data.make_reads(users=400, readable=148), first_reads])
    model = ctm.CTR(topics=lda).fit(corpus, reads)
    users = [f"u{user}" for user in range(0, 100, 4)]
    score_before = model.scores(users)[:, 148].mean()
    score_after = model.remove(users="only").scores(users)[:, 148].mean()
    assert score_after == pytest.approx(score_before, rel=0.25)


def test_one_word_document_ranks_below_a_full_one(ctr):
    texts = ["comet", synthetic_data.make_documents(1, seed=1).text[0]]
    one_word_score, full_score = (
        copy.deepcopy(ctr).add_documents(texts, ["a", "b"]).scores("u0")[0, -2:]
    )
    assert one_word_score < 0.7 * full_score


def test_split_with_one_like_per_user_cannot_validate():
    likes = to_canonical_csr(sparse.vstack([sparse.eye_array(100)] * 30), np.float32)
    split = split_at_random(Feedback(likes), np.random.default_rng(0))
    assert min(split.train.matrix.nnz, split.test.nnz) > 1000
    assert not split.is_large_enough


def test_too_few_likes_keep_the_default_penalties(corpus, lda, community_split):
    train, _ = community_split
    chosen = ctm.CTR(topics=lda).fit(corpus, train[:40]).chosen
    assert (chosen["lambda_u"], chosen["lambda_v"], chosen["lambda_w"]) == WORD_MODEL_PENALTIES[:3]
    assert chosen["coefficients"] == Coefficients().to_json()


@pytest.mark.parametrize(
    "provided",
    [
        {"lambda_u": 1.23456, "reader_weight": 0.0123456},
        {"lambda_v": 1.23456, "word_weight": 0.0, "new_weight": 0.54321},
        {"lambda_w": 1.23456, "popularity_weight": 0.0123456},
    ],
)
def test_provided_values_are_neither_searched_nor_rounded(corpus, lda, community_split, provided):
    train, _ = community_split
    chosen = ctm.CTR(topics=lda, iterations=1, **provided).fit(corpus, train).chosen
    assert {name: chosen[name] for name in provided} == provided


def test_chosen_values_reproduce_the_fit(tuned_ctr, corpus, lda, community_split):
    train, _ = community_split
    model = ctm.CTR(topics=lda, **tuned_ctr.chosen).fit(corpus, train)
    assert model.chosen == tuned_ctr.chosen
    np.testing.assert_array_equal(model.scores(1), tuned_ctr.scores(1))


def test_tuned_weights_beat_poor_weights(tuned_ctr, corpus, lda, community_split, threads):
    train, _ = community_split
    poor_parameters = tuned_ctr.chosen | {"word_weight": 10, "reader_weight": 0}
    poor_model = ctm.CTR(topics=lda, **poor_parameters).fit(corpus, train)
    poor_recall = compute_recall(poor_model, community_split, threads)
    assert compute_recall(tuned_ctr, community_split, threads) > poor_recall + 0.3


def test_tuned_penalty_beats_the_initial_penalty(corpus, lda, community_split, threads):
    """The initial penalties shrink the offsets too much to fit the blocks."""
    train, _ = community_split
    parameters = {"topics": lda, "use_words": False}
    tuned_model = ctm.CTR(**parameters).fit(corpus, train)
    initial_model = ctm.CTR(
        **parameters,
        lambda_u=PAPER_MODEL_PENALTIES.lambda_u,
        lambda_v=PAPER_MODEL_PENALTIES.lambda_v,
    ).fit(corpus, train)
    assert tuned_model.chosen["lambda_u"] < PAPER_MODEL_PENALTIES.lambda_u
    initial_recall = compute_recall(initial_model, community_split, threads)
    assert compute_recall(tuned_model, community_split, threads) > initial_recall + 0.04
