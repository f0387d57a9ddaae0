"""Everything that runs on Dask, on worker processes of this machine."""

import json
import os
import signal
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, actor

import ctm_plugin as ctm
from ctm_plugin.cli import main
from ctm_plugin.parallel import dask_executor, dask_shards
from ctm_plugin.parallel.executor import WorkerLostError
from ctm_plugin.topics.lda.distributed import DistributedGibbsSampler
from ctm_plugin.training.fitted import get_archive
from tests import synthetic_data
from tests.topics.test_gibbs import make_grid_corpus

LINKS = [(f"d{row}", f"d{(row + 44) % 160}") for row in range(150)]


@pytest.fixture(scope="module")
def client():
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def file_pattern(tmp_path_factory):
    directory = tmp_path_factory.mktemp("documents")
    documents = synthetic_data.make_documents()
    documents.loc[17, "text"] = ""
    for file_index in range(4):
        start = 40 * file_index
        documents[start : start + 40].to_csv(directory / f"{file_index}.csv", index=False)
    documents[:0].to_csv(directory / "4.csv", index=False)
    return str(directory / "*.csv")


@pytest.fixture(scope="module")
def prepared_corpus(file_pattern, client, tmp_path_factory):
    return ctm.prepare_corpus(file_pattern, tmp_path_factory.mktemp("corpus"), client=client)


def test_prepared_corpus_matches_local_result(prepared_corpus, file_pattern):
    expected = ctm.Corpus.read(file_pattern)
    assert prepared_corpus.ids == expected.ids
    assert prepared_corpus.words == expected.words
    assert list(prepared_corpus.texts) == list(expected.texts)
    assert (prepared_corpus.counts != expected.counts).nnz == 0
    assert list(prepared_corpus.tokens.iter_texts()) == list(expected.texts)
    pd.testing.assert_frame_equal(prepared_corpus.metadata, expected.metadata)


@pytest.mark.parametrize(
    ("setting", "reachable", "direct"),
    [(None, True, True), (None, False, False), (False, True, False)],
)
def test_actor_calls_bypass_the_scheduler(client, corpus, monkeypatch, setting, reachable, direct):
    relayed_addresses = []
    proxy_class = actor.ProxyRPC

    def record_relay(scheduler, address):
        relayed_addresses.append(address)
        return proxy_class(scheduler, address)

    async def reject_connection(*_):
        return False

    monkeypatch.setattr(actor, "ProxyRPC", record_relay)
    monkeypatch.setattr(client, "direct_to_workers", setting)
    if not reachable:
        monkeypatch.setattr(dask_executor, "_can_connect", reject_connection)
    ctm.LDA(4, iterations=3).fit(corpus, client=client)
    assert (not relayed_addresses) == direct
    assert client.direct_to_workers is setting


@pytest.mark.filterwarnings("ignore::ctm_plugin.DataWarning")
@pytest.mark.parametrize(
    ("second_start", "id_column", "expected_start", "expected_column"),
    [(41, None, 1, "nr"), (1, None, 0, None), (41, "row-number", 0, "row-number")],
)
def test_id_column_is_inferred_across_worker_files(
    second_start, id_column, expected_start, expected_column, client, tmp_path
):
    documents = synthetic_data.make_documents()[["text"]][:40]
    for name, start in (("a.csv", 1), ("b.csv", second_start)):
        documents.assign(nr=range(start, start + 40)).to_csv(tmp_path / name, index=False)
    corpus = ctm.prepare_corpus(
        tmp_path / "*.csv", tmp_path / "corpus", id=id_column, client=client
    )
    assert corpus.ids == list(range(expected_start, expected_start + 80))
    assert corpus.rule.id_column == expected_column


def test_input_error_on_a_worker_propagates(client, tmp_path):
    (tmp_path / "a.csv").write_text("body\nsome words")
    with pytest.raises(ctm.InputError, match=r"a\.csv has no column 'text'"):
        ctm.prepare_corpus(tmp_path / "a.csv", tmp_path / "corpus", client=client)
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


@pytest.mark.parametrize("is_saved", [True, False])
@pytest.mark.parametrize(
    ("model_class", "settings", "fit_args"),
    [
        (ctm.PLSA, {"seed_words": [["comet"]]}, []),
        (ctm.CPLSA, {"views": ["year", "theme"], "coverages": "year"}, []),
        (ctm.NetPLSA, {}, [LINKS]),
        (ctm.TopicSentiment, {}, [["dough"], ["lunar"]]),
    ],
)
def test_em_matches_local_fit(
    model_class, settings, fit_args, is_saved, prepared_corpus, corpus, client
):
    def fit_model(cluster):
        model = model_class(4, iterations=8, **settings)
        return model.fit(prepared_corpus if is_saved else corpus, *fit_args, client=cluster)

    local = fit_model(None)
    remote = fit_model(ctm.Cluster(client, 3))
    np.testing.assert_allclose(remote.trace.objective, local.trace.objective, rtol=1e-5)
    np.testing.assert_allclose(remote.get_topics(), local.get_topics(), atol=1e-5)
    np.testing.assert_allclose(remote.doc_topics, local.doc_topics, atol=1e-4)
    assert remote.topics.labels == local.topics.labels


@pytest.mark.parametrize(("use_words", "has_times"), [(True, False), (True, True), (False, False)])
def test_least_squares_matches_local_fit(use_words, has_times, prepared_corpus, lda, client):
    reads = synthetic_data.make_reads(400)
    if has_times:
        reads["time"] = reads.item.str[1:].astype(int) + reads.index % 7

    def fit_model(cluster):
        model = ctm.CTR(topics=lda, use_words=use_words, iterations=6)
        return model.fit(prepared_corpus, reads, client=cluster)

    local = fit_model(None)
    remote = fit_model(ctm.Cluster(client, 3))
    if not has_times:
        expected = {name: value for name, value in local.chosen.items() if name != "coefficients"}
        assert {name: remote.chosen[name] for name in expected} == pytest.approx(expected, rel=1e-2)
    # The likelihood barely constrains the scale of the scores, so rounding can change it.
    assert np.corrcoef(remote.scores("u1"), local.scores("u1"))[0, 1] > 0.995
    np.testing.assert_allclose(remote.item_vectors, local.item_vectors, atol=1e-4)
    np.testing.assert_allclose(remote.user_vectors, local.user_vectors, atol=1e-4)


def test_lda_over_eight_partitions_matches_local_perplexity(client):
    full_corpus = make_grid_corpus(3300, 100)[0]
    train = full_corpus.subset(slice(3000))
    test = full_corpus.subset(slice(3000, None))
    local = ctm.LDA(10, iterations=120).fit(train)
    remote = ctm.LDA(10, iterations=120).fit(train, client=ctm.Cluster(client, 8))
    assert remote.perplexity(test) == pytest.approx(local.perplexity(test), rel=0.02)
    assert remote.topics.sizes.sum() == pytest.approx(train.counts.sum(), rel=1e-4)
    assert np.abs(remote.doc_topics - remote.transform(train)).mean() < 0.02


def test_saved_corpus_is_not_sent_to_workers(prepared_corpus, client, monkeypatch):
    select_rows = dask_shards.select_rows
    corpus = ctm.Corpus.read(get_archive(prepared_corpus).address.directory)

    def reject_counts(matrix, rows):
        assert matrix is not corpus.counts
        return select_rows(matrix, rows)

    monkeypatch.setattr(dask_shards, "select_rows", reject_counts)
    for owner_class in (ctm.Corpus, ctm.CTR):
        monkeypatch.setattr(owner_class, "__getstate__", lambda self: pytest.fail())
    model = ctm.LDA(4, iterations=10).fit(corpus, client=client)
    assert "Supreme Court" in model.topics.labels
    assert not {"texts", "tokens", "metadata", "index"} & vars(corpus).keys()


def test_batches_match_local_results(ctr, prepared_corpus, file_pattern, client, tmp_path):
    for documents in (file_pattern, file_pattern.replace("*", "0"), prepared_corpus):
        local = pd.concat(ctm.annotate_batches(ctr, documents))
        remote = pd.concat(ctm.annotate_batches(ctr, documents, client=client))
        pd.testing.assert_frame_equal(remote, local)
    ctr.save(tmp_path)
    updated_model = ctm.load(tmp_path).add_reads([("new", "d1")])
    for model in (ctm.load(tmp_path), updated_model):
        pd.testing.assert_frame_equal(model.recommend_all(3, client=client), model.recommend_all(3))


def test_commands_accept_a_scheduler_address(file_pattern, client, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    synthetic_data.make_reads().to_csv("reads.csv", index=False)
    for command in (
        f"train ctr {file_pattern} model --reads reads.csv --num-topics 4 --partitions 3",
        "recommend model --all -n 1 --output best.json",
        f"annotate model {file_pattern} --output topics.csv",
    ):
        with pytest.raises(SystemExit) as raised:
            main([*command.split(), "--scheduler", client.scheduler.address])
        assert raised.value.code == 0, capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "best.json",
        "model",
        "reads.csv",
        "topics.csv",
    ]
    assert synthetic_data.get_theme(json.loads(Path("best.json").read_text())[2]["item"]) == "law"
    assert len(pd.read_csv("topics.csv")) == len(ctm.load("model").corpus.texts) == 160


def test_errors_of_a_lost_actor_are_detected(client):
    """Dask has no exception type for a lost actor, so detection depends on its messages."""
    future = client.submit(dask_shards.ShardActor, 1, actor=True, pure=False)
    with client.as_current():
        shard_actor = future.result()
        future.cancel()
        with pytest.raises(WorkerLostError) as raised, dask_shards.detect_worker_loss():
            shard_actor.call_method(None)
    assert isinstance(raised.value.__cause__, RuntimeError)

    with pytest.raises(WorkerLostError), dask_shards.detect_worker_loss():
        raise KeyError(future.key)  # A worker raises this for an actor that it does not have.


@pytest.mark.parametrize("error", [KeyError("topic"), RuntimeError("The solver diverged.")])
def test_unrelated_errors_are_not_reported_as_worker_loss(error):
    with pytest.raises(type(error)), dask_shards.detect_worker_loss():
        raise error


def test_fit_is_unchanged_by_a_killed_worker(prepared_corpus, client, monkeypatch, caplog):
    caplog.set_level("INFO", "ctm_plugin")
    expected = ctm.LDA(4, iterations=12).fit(prepared_corpus, client=client)
    run_sweep = DistributedGibbsSampler.run_sweep
    worker_pid = max(client.run(os.getpid).values())
    sweep_numbers = count(1)

    def simulate_worker_loss(sampler):
        if next(sweep_numbers) == 5:
            os.kill(worker_pid, signal.SIGKILL)
        run_sweep(sampler)

    monkeypatch.setattr(DistributedGibbsSampler, "run_sweep", simulate_worker_loss)
    model = ctm.LDA(4, iterations=12).fit(prepared_corpus, client=client)
    assert "A worker was lost" in caplog.text
    np.testing.assert_array_equal(model.doc_topics, expected.doc_topics)
