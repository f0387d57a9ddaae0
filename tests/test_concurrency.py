"""A fitted model may be queried from many threads while others update it."""

import copy
import inspect
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import ctm_plugin as ctm
from ctm_plugin.registry import MODEL_CLASS_PATHS, get_model_class
from ctm_plugin.utils.threads import limit_blas_threads
from tests import synthetic_data


@pytest.fixture(autouse=True)
def frequent_thread_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("model_class", [ctm.CTR, ctm.CTPF])
def test_concurrent_updates_all_count_and_queries_stay_consistent(
    model_class, corpus, lda, tmp_path
):
    model = model_class(topics=lda).fit(corpus, synthetic_data.make_reads())

    def add_users(prefix):
        for index in range(25):
            model.add_reads([(f"{prefix}{index}", "d1")])

    def replace_documents():
        for index in range(10):
            model.add_documents(["comet orbit planet"], [f"new{index}"])
            model.remove(items=[f"d{140 + index}"])
            model.save(tmp_path)

    def rename_topics():
        for index in range(40):
            model.rename(index % 4, f"name {index}")

    def run_queries(writers):
        query_count = 0
        while not all(writer.done() for writer in writers):
            table = model.recommend("u2", 3)
            assert set(table.item.map(synthetic_data.get_theme)) == {"law"}
            assert len(model.reasons(["d2", "d6"], user="u2")) == 2
            assert len(model.similar(text="judge jury")) == 10
            assert ctm.trends(model, "theme", samples=2).theme.nunique() == 4
            assert model.recommend_all(1).user.is_unique
            query_count += 1
        return query_count

    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(add_users, prefix) for prefix in "ab"]
        writers += [pool.submit(replace_documents), pool.submit(rename_topics)]
        readers = [pool.submit(run_queries, writers) for _ in range(2)]
        assert all(reader.result() for reader in readers)
        for writer in writers:
            writer.result()
    assert len(model.users) == 80 + 50
    assert model.corpus.ids[-10:] == [f"new{index}" for index in range(10)]
    assert len(model.corpus) == 160
    assert model.topics.labels == [f"name {index}" for index in range(36, 40)]
    assert ctm.load(tmp_path).corpus.ids == model.corpus.ids


def test_batches_come_from_the_state_at_the_call(ctr):
    model = copy.deepcopy(ctr)
    batches = model.recommend_batches(1)
    model.remove(users=["u0"])
    assert next(batches).user[0] == "u0"


def test_failed_update_changes_nothing(ctr):
    model = copy.deepcopy(ctr)
    with pytest.raises(ctm.InputError, match=r"rating must be .* got 1e\+39"):
        model.add_reads([("new", "d1", 1e39)])
    assert "new" not in model.users
    np.testing.assert_array_equal(model.scores("u1"), ctr.scores("u1"))


@pytest.mark.parametrize("model_class", list(map(get_model_class, MODEL_CLASS_PATHS)))
def test_every_public_method_is_a_query_or_an_update(model_class):
    wrappers = {
        name: method.__code__.co_name
        for name, method in inspect.getmembers(model_class, inspect.isfunction)
        if not name.startswith("_")
    }
    assert wrappers["fit"] == "run_update"
    assert {name for name in wrappers if wrappers[name] not in ("run_query", "run_update")} == set()


def test_overlapping_blas_limits_restore_the_thread_count():
    def get_thread_counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, user_api="blas"):
        expected = get_thread_counts()
        first = limit_blas_threads()
        second = limit_blas_threads()
        first.__enter__()
        second.__enter__()
        first.__exit__()
        assert get_thread_counts() <= {1}
        second.__exit__()
        assert get_thread_counts() == expected
