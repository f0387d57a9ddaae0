import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from ctm_plugin.recommend.baselines import select_trending_half_life
from ctm_plugin.recommend.feedback import Feedback
from ctm_plugin.recommend.metrics import compute_ranking_metrics, compute_user_metrics
from ctm_plugin.utils.sparse import build_csr, to_canonical_csr
from tests import synthetic_data

CITEULIKE_RECIPE = Path(__file__).parents[2] / "recipes" / "citeulike.py"


def test_recall_and_ndcg_match_their_definitions(threads):
    train = to_canonical_csr([[1, 0, 0, 0, 0]], np.float32)
    test = to_canonical_csr([[0, 0, 1, 0, 1]], np.float32)
    metrics = compute_ranking_metrics(
        lambda user_rows: [[9, 8, 7, 6, 5]], train, test, np.arange(5), [2], threads
    )
    second_discount = 1 / np.log2(3)
    expected = {"recall@2": 0.5, "ndcg@2": second_discount / (1 + second_discount)}
    assert metrics == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:The in-matrix task has test_users")
@pytest.mark.parametrize("time", [None, "date"])
def test_only_models_of_text_recall_cold_start_documents(corpus, time):
    reads = synthetic_data.make_reads(readable=160)
    is_late = reads.item.str[1:].astype(int) >= 136
    days = np.where(is_late, 400, np.random.default_rng(0).integers(365, size=len(reads)))
    reads["date"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).strftime("%d/%m/%Y")
    table = ctm.evaluate_recommender(
        corpus, reads, n=[8, 30], folds=None if time else 1, time=time, num_topics=4
    )

    table = table.set_index(["task", "model"])
    cold_recall = table["recall@8"]["out-of-matrix"]
    warm_recall = table["recall@30"]["in-matrix"]
    assert cold_recall[["CTR", "tf-idf", "topics alone"]].min() > 0.8
    assert cold_recall[["popularity", "factorisation alone"]].max() < 0.5
    assert warm_recall[["CTR", "factorisation alone"]].min() > 0.8 > warm_recall["popularity"]


@pytest.mark.parametrize("input_form", ["texts", "matrix"])
def test_evaluation_accepts_texts_and_count_matrix(corpus, ctr, input_form):
    documents = list(corpus.texts) if input_form == "texts" else corpus.counts
    table = ctm.evaluate_recommender(documents, ctr.history.likes, n=30, folds=1, num_topics=4)
    recall = table.set_index(["task", "model"])["recall@30"]["in-matrix"]
    assert recall["CTR"] > 0.8 > recall["popularity"]


def test_evaluation_rejects_one_read_per_user(corpus):
    with pytest.raises(ctm.InputError, match="too few reads"):
        ctm.evaluate_recommender(corpus, [(f"u{row}", f"d{row}") for row in range(100)])


def test_coverage_counts_distinct_recommended_candidates(threads):
    train = to_canonical_csr([[1, 0, 0, 0, 0], [0, 1, 0, 0, 0]], np.float32)
    test = to_canonical_csr([[0, 0, 1, 0, 0], [0, 0, 1, 0, 0]], np.float32)
    metrics = compute_user_metrics(
        lambda rows: [[9, 8, 7, 6, 5]] * 2, train, test, np.arange(4), [1, 2, 9], threads
    )
    assert metrics.coverages == {"coverage@1": 0.5, "coverage@2": 0.75, "coverage@9": 1}


@pytest.fixture
def timed_reads():
    """Document d is read within 15 days of day d."""
    reads = synthetic_data.make_reads(users=200, readable=160)
    delays = np.random.default_rng(0).uniform(0, 15, len(reads))
    return reads.assign(time=reads.item.str[1:].astype(int) + delays)


@pytest.fixture
def fit_calls(monkeypatch):
    """The (corpus, reads, keywords) of each call of `CTR.fit`."""
    calls = []
    original_fit = ctm.CTR.fit

    def record_fit(model, corpus, reads, **keywords):
        calls.append((corpus, reads, keywords))
        return original_fit(model, corpus, reads, **keywords)

    monkeypatch.setattr(ctm.CTR, "fit", record_fit)
    return calls


def evaluate_small(corpus, reads, **keywords):
    table = ctm.evaluate_recommender(corpus, reads, n=10, num_topics=4, **keywords)
    return table.set_index(["task", "model"])


def test_log_with_times_is_split_by_time_by_default(corpus, timed_reads, fit_calls):
    table = evaluate_small(corpus, timed_reads).loc["in-matrix"]
    [(_, train, _)] = fit_calls
    assert np.sort(train.times) == pytest.approx(np.sort(timed_reads.time)[:1920])
    assert table.at["trending", "recall@10_low"] > table.at["popularity", "recall@10_high"]


def test_folds_do_not_use_times(corpus, timed_reads):
    expected = evaluate_small(corpus, timed_reads[["user", "item"]], folds=1)
    pd.testing.assert_frame_equal(evaluate_small(corpus, timed_reads, folds=1), expected)


@pytest.mark.filterwarnings("ignore:The out-of-matrix task has test_users")
def test_nothing_after_a_cutoff_reaches_the_fit(timed_reads, fit_calls):
    documents = synthetic_data.make_documents().assign(published=np.arange(160))
    reads = timed_reads.assign(weight=np.where(np.arange(len(timed_reads)) % 10, 2, -1))
    embeddings = np.random.default_rng(0).standard_normal((160, 3))
    links = [("d0", "d4"), ("d110", "d0"), ("d150", "d0")]
    evaluate_small(
        ctm.Corpus.from_frame(documents),
        reads,
        cutoffs=[100, 120],
        window=10,
        features="theme",
        links=links,
        embeddings=embeddings,
    )
    for (corpus, train, keywords), cutoff, link_count in zip(
        fit_calls, [100, 120], [1, 2], strict=True
    ):
        expected = reads[reads.time < cutoff]
        assert corpus.ids == documents.id[:cutoff].tolist()
        assert corpus.index.get_ids(train.item_rows).tolist() == expected.item.tolist()
        assert np.sign(train.weights).tolist() == np.sign(expected.weight).tolist()
        assert keywords["links"].nnz == link_count
        assert keywords["embeddings"] == pytest.approx(embeddings[:cutoff])
        assert (keywords["published"], keywords["features"]) == ("published", ["theme"])


def test_reads_after_the_window_change_nothing(corpus, timed_reads):
    reads = timed_reads.sort_values("time")
    expected = evaluate_small(corpus, reads[reads.time < 110], cutoffs=[100], window=10)
    table = evaluate_small(corpus, reads, cutoffs=[100], window=10)
    pd.testing.assert_frame_equal(table, expected)


@pytest.mark.parametrize(("lifetime", "low", "high"), [(2, 0, 5), (1000, 40, np.inf)])
def test_trending_half_life_follows_the_log(threads, lifetime, low, high):
    rng = np.random.default_rng(0)
    likes = to_canonical_csr(rng.random((500, 200)) < rng.beta(1, 12, 200), np.float32)
    times = (likes.indices + rng.uniform(0, lifetime, likes.nnz)) % 200
    assert low <= select_trending_half_life(Feedback(likes, times), 3, 5, threads) <= high


@pytest.mark.parametrize("split", [{"folds": 2}, {"cutoffs": 2}])
def test_no_model_beats_popularity_on_shuffled_reads(corpus, timed_reads, split):
    rng = np.random.default_rng(0)
    shuffled = timed_reads.apply(lambda column: rng.permutation(column.to_numpy()))
    table = evaluate_small(corpus, shuffled, embeddings=np.eye(4)[np.arange(160) % 4], **split)
    for task, rows in table.groupby("task"):
        assert rows["recall@10"].max() <= rows.at[(task, "popularity"), "recall@10_high"]


def test_embedding_search_uses_embeddings_that_are_computed_once(corpus, reads):
    batch_sizes = []

    def embed_texts(texts):
        batch_sizes.append(len(texts))
        return np.eye(4)[np.arange(len(texts)) % 4]

    table = evaluate_small(corpus, reads, folds=1, embeddings=embed_texts)
    assert table.at[("out-of-matrix", "embedding search"), "recall@10"] > 0.9
    assert batch_sizes == [160]


def test_few_test_users_are_evident(corpus, reads):
    test = pd.DataFrame({"user": ["u0", "u1", "u2", "unknown"], "item": "d150"})
    with pytest.warns(ctm.DataWarning, match="out-of-matrix task has test_users=3"):
        table = evaluate_small(corpus, reads, test=test)
    assert set(table.test_users) == {3}
    assert (table["recall@10_high"] - table["recall@10_low"]).min() > 0.7


def test_dislikes_are_not_test_likes(corpus, reads):
    test = pd.DataFrame({"user": ["u0", "u2", "u6"], "item": "d150", "weight": [-1, 1, 1]})
    with pytest.warns(ctm.DataWarning, match="test_users=2"):
        table = evaluate_small(corpus, reads, test=test)
    assert table.at[("out-of-matrix", "tf-idf"), "recall@10"] == 1


def test_zeros_that_mean_unrated_are_likes_in_every_split(corpus, reads):
    ratings = np.resize([0, 0, 4, 5], len(reads))
    with pytest.warns(ctm.DataWarning, match="zeros count as unrated"):
        table = evaluate_small(corpus, reads.assign(rating=ratings), folds=1)
    pd.testing.assert_frame_equal(table, evaluate_small(corpus, reads, folds=1))


@pytest.mark.parametrize("model_class", [ctm.CTR, ctm.CTPF])
def test_unfitted_model_is_cloned_and_matches_a_fitted_one(
    corpus, lda, reads, threads, model_class
):
    test = reads.groupby("user").tail(2)
    train = reads.drop(test.index)
    model = model_class(topics=lda, iterations=3)
    row = ("in-matrix", f"custom {model_class.__name__}")
    table = evaluate_small(corpus, train, test=test, model=model)
    assert not model.__sklearn_is_fitted__()

    model.fit(corpus, train)
    likes = model.history.likes
    pairs = (model.users.get_rows(test.user), corpus.index.get_rows(test.item))
    test_likes = to_canonical_csr(build_csr((np.ones(len(test)), pairs), likes.shape), np.float32)
    scores = model.scores(model.users)
    expected = compute_ranking_metrics(
        scores.__getitem__, likes, test_likes, np.arange(160), [10], threads
    )
    assert table.at[row, "recall@10"] == pytest.approx(expected["recall@10"])
    reversed_corpus = corpus.subset(slice(None, None, -1))
    reordered = evaluate_small(reversed_corpus, train[::-1], test=test, model=model)
    # The order of documents breaks ties.
    assert reordered.at[row, "recall@10"] == pytest.approx(expected["recall@10"], abs=0.03)


def test_reads_of_a_fitted_model_are_not_tested(corpus, lda, reads):
    test = reads.groupby("user").tail(2)
    train = reads.drop(test.index)
    leaked = test.head(60)
    model = ctm.CTR(topics=lda).fit(corpus, pd.concat([train, leaked]))
    expected = evaluate_small(corpus, train, test=test.drop(leaked.index), model=model)
    with pytest.warns(ctm.DataWarning, match="60 of the 160 likes in test"):
        table = evaluate_small(corpus, train, test=test, model=model)
    pd.testing.assert_frame_equal(table, expected)
    assert set(table.test_users) == {50}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"cutoffs": 2}, "cutoffs needs reads with a time column"),
        ({"folds": 1, "window": 3}, "folds and window select different splits"),
        ({"test": [("u0", "d150")], "cutoffs": 2}, "test and cutoffs select different splits"),
        ({"folds": 1, "published": "year"}, "published has no effect with folds"),
        ({"model": ctm.LDA()}, "model must be a CTR or CTPF"),
        ({"model": ctm.CTR(3)}, "num_topics is 4, but model has num_topics=3"),
    ],
)
def test_conflicting_arguments_raise(corpus, reads, keywords, message):
    with pytest.raises(ctm.InputError, match=message):
        evaluate_small(corpus, reads, **keywords)


def test_fitted_model_needs_test_reads_and_its_own_users(corpus, ctr, reads):
    with pytest.raises(ctm.InputError, match="already fitted"):
        evaluate_small(corpus, reads, model=ctr)
    with pytest.raises(ctm.InputError, match="reads has the user 'unknown', but model does not"):
        evaluate_small(corpus, [("unknown", "d0")], test=reads, model=ctr)


def test_citeulike_recipe_prints_every_task_and_model(ctr, corpus, tmp_path, capsys):
    file_lines = {
        "vocabulary.dat": corpus.words,
        "mult.dat": [
            " ".join([str(len(document)), *(f"{word}:{count}" for word, count in document)])
            for document in corpus
        ],
        "users.dat": [" ".join(map(str, [row.nnz, *row.indices])) for row in ctr.history.likes],
    }
    for file_name, lines in file_lines.items():
        (tmp_path / file_name).write_text("\n".join(lines))
    runpy.run_path(str(CITEULIKE_RECIPE))["main"](tmp_path, 4, 1)
    _, *rows = capsys.readouterr().out.splitlines()
    assert [row.split()[0] for row in rows] == ["in-matrix"] * 5 + ["out-of-matrix"] * 5
