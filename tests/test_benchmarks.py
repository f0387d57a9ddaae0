"""The benchmarks' loaders, splits and metrics, against values that are computed by hand."""

import gzip
import math
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import ctm_plugin as ctm

BENCHMARK_DIRECTORY = Path(__file__).parents[1] / "recipes" / "benchmarks"
DAY = 86_400

# The modules import each other by name, as a script's siblings do.
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(BENCHMARK_DIRECTORY)
    baselines = import_module("baselines")
    harness = import_module("harness")
    loaders = import_module("loaders")
    metrics = import_module("metrics")
    smoke = import_module("smoke")
    splits = import_module("splits")


def build_matrix(rows, dtype=np.float32):
    return sparse.csr_array(np.array(rows, dtype))


def list_pairs(matrix):
    return np.argwhere(matrix.toarray()).tolist()


def write_files(directory, contents):
    for name, text in contents.items():
        data = text.encode()
        (directory / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)


@pytest.fixture
def data_set(tmp_path):
    contents = {
        "docs.jsonl.gz": '{"id": "007", "published": 5}\n{"id": "NaN"}\n{"id": 7}\n',
        "corpus.ldac.gz": "2 1:3 0:1\n0\n1 1:2\n",
        "vocab.txt": "comet\ncomet\N{NO-BREAK SPACE}\n",
        "interactions.csv.gz": "user,item,rating\n0,7,4\n0,7,5\n1,NaN,5\n2,007,3.5\n",
        "links.csv.gz": "source,target\n007,7\nNaN,007\n",
    }
    write_files(tmp_path, contents)
    return tmp_path


def test_load_corpus_reads_counts_and_metadata(data_set):
    corpus = loaders.load_corpus(data_set)
    assert corpus.words == ["comet", "comet\N{NO-BREAK SPACE}"]
    assert_array_equal(corpus.counts.toarray(), [[1, 3], [0, 0], [0, 2]])
    assert corpus.metadata.published[0] == 5


def test_load_interactions_drops_low_ratings_and_duplicates(data_set):
    interactions = loaders.load_interactions(data_set)
    assert_array_equal(interactions.toarray(), [[0, 0, 1], [0, 1, 0], [0, 0, 0]])


def test_loaders_match_ids_by_their_text(data_set):
    assert loaders.load_log(data_set).item.tolist() == [2, 2, 1, 0]
    assert list_pairs(loaders.load_links(data_set)) == [[0, 2], [1, 0]]
    assert_array_equal(loaders.load_publication_times(data_set), [5, np.nan, np.nan])


def test_load_links_rejects_an_unknown_id(data_set):
    write_files(data_set, {"links.csv.gz": "source,target\n7,007\n7,8\n"})
    with pytest.raises(ctm.InputError, match="target '8' is not in docs"):
        loaders.load_links(data_set)


# The first draws of seed 0 are below 0.1 at indices 2 and 3, and above 0.2 at 0, 1 and 4 to 10.


def test_split_documents_halves_test_documents_over_the_training_vocabulary():
    counts = build_matrix([[1, 0, 0], [0, 0, 2], [400, 9, 0], [0, 9, 600], [3, 0, 4]], np.int32)
    split = splits.split_documents(ctm.Corpus.from_counts(counts, ["a", "b", "c"]))
    assert split.train.words == ["a", "c"]
    assert_array_equal(split.train.counts.toarray(), [[1, 0], [0, 2], [3, 4]])
    assert_array_equal((split.observed + split.held_out).toarray(), [[400, 0], [0, 600]])
    assert_allclose(split.observed.data, [200, 300], rtol=0.15)


def test_split_warm_start_tests_only_items_with_five_users():
    # Nonzeros 2 and 3 are sampled. Item 0 has five users, and item 1 has four.
    interactions = build_matrix([[1, 1], [1, 1], [1, 1], [1, 1], [1, 0]])
    split = splits.split_warm_start(interactions)
    assert list_pairs(split.test) == [[1, 0]]
    assert_array_equal((split.train + split.test).toarray(), interactions.toarray())
    assert split.candidates.tolist() == [0, 1]
    assert split.test_users.tolist() == [1]


def test_split_cold_start_moves_all_interactions_of_its_items():
    split = splits.split_cold_start(build_matrix([[1, 0, 1, 0, 0], [0, 1, 1, 1, 1]]))
    assert split.candidates.tolist() == [2, 3]
    assert list_pairs(split.train) == [[0, 0], [1, 1], [1, 4]]
    assert list_pairs(split.test) == [[0, 2], [1, 2], [1, 3]]


def test_split_predefined_tests_users_who_have_no_training_row():
    split = splits.split_predefined(build_matrix([[1, 1], [0, 1]]), build_matrix([[1, 0]]))
    assert split.train.shape == (2, 2)
    assert list_pairs(split.test) == [[0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("directed", "expected_train", "expected_test"),
    [(True, [[0, 2]], [[0, 1]]), (False, [[0, 2], [2, 0]], [[0, 1], [1, 0]])],
)
def test_split_links_drops_links_between_test_documents(directed, expected_train, expected_test):
    links = loaders.build_binary_matrix([0, 2, 0, 2], [4, 1, 3, 3], (5, 5))
    split = splits.split_links(links, directed=directed)
    assert split.train_indices.tolist() == [0, 1, 4]
    assert split.test_indices.tolist() == [2, 3]
    assert list_pairs(split.train) == expected_train
    assert list_pairs(split.test) == expected_test


@pytest.fixture
def log():
    rows = [
        (0, 0, 10, "comment"),
        (1, 1, 90, "open"),
        (0, 1, 100, "comment"),  # a target: the window includes the cutoff
        (1, 2, 101, "comment"),  # a target: the item was published on day 50
        (0, 0, 102, "comment"),  # a training pair
        (2, 0, 103, "comment"),  # a new user
        (0, 3, 104, "comment"),  # a new item
        (0, 2, 105, "open"),  # history only
        (1, 0, 110, "comment"),  # at the end of the window, which is excluded
        (2, 1, 160, "comment"),
    ]
    frame = pd.DataFrame(rows, columns=["user", "item", "time", "event"])
    return frame.assign(time=frame.time * DAY)


def test_split_by_time_tests_new_pairs_of_known_users_and_items(log):
    publication_times = np.array([np.nan, 120, 50, 100, np.nan]) * DAY
    latest, earliest = splits.split_by_time(log, publication_times, 10, split_count=2)
    assert latest.cutoff == 100 * DAY
    assert latest.train_log.index.tolist() == [0, 1]
    assert latest.interactions.candidates.tolist() == [0, 1, 2]
    assert list_pairs(latest.interactions.train) == [[0, 0], [1, 1]]
    assert list_pairs(latest.interactions.test) == [[0, 1], [1, 2]]
    assert earliest.cutoff == 40 * DAY
    assert earliest.interactions.candidates.tolist() == [0]


def test_split_by_time_skips_days(log):
    (split,) = splits.split_by_time(log, np.zeros(4), 10, split_count=1, skip_days=15)
    assert split.cutoff == 85 * DAY


@pytest.mark.parametrize(
    ("half_life", "expected"), [(2, [0.75, 0, 1, 0]), (math.inf, [2, 0, 1, 0])]
)
def test_trending_scores_halve_with_each_half_life(half_life, expected):
    log = pd.DataFrame({"item": [0, 0, 2], "time": np.array([1, 3, 5]) * DAY})
    assert_allclose(baselines.compute_trending_scores(log, 4, half_life), expected)


def test_constant_scorer_orders_scores_below_the_float32_range():
    score_users = baselines.make_constant_scorer(np.array([1e-80, 1e-60, 0, 1e-80]))
    assert_array_equal(score_users(np.arange(2)), [[1, 2, 0, 1]] * 2)


def make_document_split(observed, held_out):
    train = ctm.Corpus.from_counts(build_matrix([[1, 1]], np.int32), ["a", "b"])
    return splits.DocumentSplit(train, build_matrix(observed), build_matrix(held_out))


@pytest.mark.parametrize(
    ("topic_words", "held_out", "expected"),
    [
        # One topic, normalized to (1/4, 3/4).
        ([[1, 3]], [[1, 1]], (1 / 4 * 3 / 4) ** -0.5),
        # The smallest prior is best: the first topic has (6 + 1) / (6 + 2).
        ([[1, 0], [0, 1]], [[3, 0]], 8 / 7),
        # The largest prior is best: the second topic has 10 / (6 + 20).
        ([[1, 0], [0, 1]], [[0, 3]], 26 / 10),
    ],
)
def test_perplexity_uses_the_best_prior(topic_words, held_out, expected):
    split = make_document_split([[6, 0]], held_out)
    assert metrics.compute_perplexity(topic_words, split) == pytest.approx(expected, rel=1e-6)


def test_npmi_averages_over_word_pairs():
    counts = build_matrix([[5, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 1]], np.int32)
    corpus = ctm.Corpus.from_counts(counts, ["a", "b", "c"])
    # a and b: log((1/4) / (1/2 * 1/4)) / -log(1/4) = 1/2. The other two pairs never co-occur.
    assert metrics.compute_npmi([[0.5, 0.3, 0.2]], corpus) == pytest.approx((0.5 - 1 - 1) / 3)


@pytest.fixture
def interaction_split():
    train = build_matrix([[0, 1, 0, 0, 0], [0, 0, 0, 0, 0], [0, 0, 1, 0, 0]])
    test = build_matrix([[0, 0, 1, 0, 1], [0, 0, 0, 1, 0], [0, 0, 0, 0, 0]])
    return splits.InteractionSplit(train, test, np.array([1, 2, 3, 4]))


def test_recall_ranks_candidates_without_training_items(interaction_split):
    # User 0 gets items 2, 3, 4, and user 1 gets 1, 2, 3, 4. User 2 has no test item.
    score_users = baselines.make_constant_scorer(np.array([5, 4, 3, 2, 1]))
    recall = metrics.compute_recall(score_users, interaction_split, (1, 2, 3, 100))
    assert recall == {"recall@1": 0.25, "recall@2": 0.25, "recall@3": 1, "recall@100": 1}


def test_recall_does_not_break_ties_by_index():
    test = build_matrix([[1] * 100 + [0] * 900])
    split = splits.InteractionSplit(build_matrix([[0] * 1000]), test, np.arange(1000))
    recall = metrics.compute_recall(lambda users: np.zeros((1, 1000)), split, [100])
    assert recall["recall@100"] == pytest.approx(0.1, abs=0.07)


@pytest.mark.parametrize(
    ("scores", "message"),
    [(np.full((2, 5), np.nan), "must be finite"), (np.zeros((2, 4)), r"shape \(2, 5\)")],
)
def test_recall_rejects_invalid_scores(interaction_split, scores, message):
    with pytest.raises(ValueError, match=message):
        metrics.compute_recall(lambda users: scores, interaction_split)


def test_mean_rank_averages_ties():
    scores = np.array([[0.9, 0.1, 0.5], [0.2, 0.7, 0.7]])
    relevant = build_matrix([[1, 1, 0], [0, 0, 1]])
    assert metrics.compute_mean_rank(scores, relevant) == pytest.approx((1 + 3 + 1.5) / 3)


def test_report_figures_prints_only_finite_values(capsys):
    harness.report_figures("fit", tokens=1_234_567, seconds=2 / 3)
    assert capsys.readouterr().out == "fit: tokens 1234567, seconds 0.6667\n"
    with pytest.raises(ValueError, match="'recall' of 'fit' must be finite"):
        harness.report_figures("fit", recall=math.nan)


def test_smoke_commands_cover_every_script_and_subcommand():
    expected = set()
    for path in BENCHMARK_DIRECTORY.glob("*.py"):
        source = path.read_text("utf-8")
        subcommands = re.findall(r'@app\.command\("(\w+)"\)', source)
        expected.update(f"{path.name} {subcommand}" for subcommand in subcommands)
        if "typer.run(main)" in source and path.name != "smoke.py":
            expected.add(path.name)
    script_names = {command.split()[0] for command in smoke.COMMANDS}
    prefixes = {" ".join(command.split()[:2]) for command in smoke.COMMANDS}
    assert {"lda.py", "scale.py raw"} <= expected <= script_names | prefixes
