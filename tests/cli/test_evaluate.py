"""`ctm evaluate`."""

import numpy as np
import pytest

import ctm_plugin as ctm
from tests import synthetic_data


def test_true_topic_count_has_lower_perplexity(check_output, corpus):
    table = check_output(
        "evaluate topics docs.csv --num-topics 2,4 --seeds 1 --iterations 20",
        ctm.evaluate_topics(corpus, [2, 4], 1, iterations=20),
    )
    perplexities = table.set_index("num_topics").perplexity
    assert perplexities[4] < perplexities[2]
    assert table.stability.isna().all()


def test_ctr_has_higher_recall_than_popularity(check_output, corpus):
    table = check_output(
        "evaluate recommender docs.csv --reads reads.csv --folds 1 --num-topics 4 -n 10",
        ctm.evaluate_recommender(corpus, synthetic_data.make_reads(), n=10, folds=1, num_topics=4),
    )
    recalls = table[table.task == "in-matrix"].set_index("model")["recall@10"]
    assert recalls["CTR"] > 2 * recalls["popularity"]


def test_link_evaluation_matches_python(check_output, corpus, links):
    check_output(
        "evaluate links docs.csv --links links.csv --num-topics 2 -n 15 --random-state 1",
        ctm.evaluate_links(corpus, links, n=15, num_topics=2, random_state=1),
    )


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("", {}),
        (
            "--cutoffs 2 --window 100 --features theme",
            {"cutoffs": 2, "window": 100, "features": "theme"},
        ),
        ("--cutoffs 1800 --model ctpf", {"cutoffs": [1800], "model": ctm.CTPF(4)}),
    ],
)
def test_timed_log_is_split_by_time(check_output, corpus, options, arguments):
    reads = synthetic_data.make_reads().assign(
        time=1000 + np.random.default_rng(0).permutation(960)
    )
    reads.to_csv("reads.csv", index=False)
    table = check_output(
        f"evaluate recommender docs.csv --reads reads.csv --num-topics 4 {options}",
        ctm.evaluate_recommender(corpus, reads, num_topics=4, **arguments),
    )
    assert "trending" in set(table.model)


def test_saved_model_is_scored_in_narrow_tables(run_successfully, corpus, ctr):
    synthetic_data.make_reads(seed=1).to_csv("test.csv", index=False)
    with pytest.warns(ctm.DataWarning, match="also training reads"):
        expected = ctm.evaluate_recommender(corpus, "reads.csv", test="test.csv", model=ctr)
    row = expected.set_index(["task", "model"]).loc["in-matrix", "custom CTR"]
    lines = run_successfully(
        "evaluate recommender docs.csv --reads reads.csv --test test.csv --model model"
    ).out.splitlines()
    assert lines[0] == "in-matrix, top 20: 80 test users, 95% intervals"
    assert lines[1].split() == ["model", "recall@20", "ndcg@20", "coverage@20"]
    assert next(line for line in lines if line.startswith("custom")).split()[2:4] == [
        f"{row['recall@20']:.3f}",
        f"({row['recall@20_low']:.3f}-{row['recall@20_high']:.3f})",
    ]
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    "command",
    [
        "evaluate topics",
        "evaluate links --links links.csv",
        "evaluate recommender --reads reads.csv",
        "evolution --time year",
    ],
)
def test_workers_apply_to_tokenization(run_command, monkeypatch, command):
    def report_workers(*args, workers, **kwargs):
        raise ctm.InputError(f"workers={workers}")

    monkeypatch.setattr(ctm.Corpus, "read", report_workers)
    assert "workers=3" in run_command(f"{command} docs.csv --workers 3").err
