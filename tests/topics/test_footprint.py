"""A fit is rejected before its first stage, or has enough memory for every stage."""

import tracemalloc

import numpy as np
import pytest

import ctm_plugin as ctm
from ctm_plugin.topics import footprint
from ctm_plugin.topics.labels import cooccurrence
from ctm_plugin.topics.lda.gibbs import BaseSampler
from ctm_plugin.utils import memory

LINKS = [(row, row + 3) for row in range(290)]
READS = [(user, (7 * user + step) % 300) for user in range(40) for step in range(3)]
MODELS = {
    "lda": (ctm.LDA, {}, ()),
    "plsa": (ctm.PLSA, {}, ()),
    "cplsa": (ctm.CPLSA, {"views": "group"}, ()),
    "netplsa": (ctm.NetPLSA, {"link_weight": 0.1}, (LINKS,)),
    "sentiment": (ctm.TopicSentiment, {}, (["waaa"], ["wbaa"])),
    "rtm": (ctm.RTM, {}, (LINKS,)),
    "offsets": (ctm.LinkOffsets, {}, (LINKS,)),
    "authors": (ctm.AuthorTopic, {}, ("group",)),
    "ctr": (ctm.CTR, {}, (READS,)),
    "ctpf": (ctm.CTPF, {}, (READS,)),
}


@pytest.fixture(scope="module")
def wide_corpus():
    letters = "abcdefghijklmnopqrstuvwxyz"
    words = [f"w{a}{b}{c}" for c in letters[:6] for b in letters for a in letters]
    stream = np.random.default_rng(0).permutation(words * 3)
    texts = [" ".join(document) for document in np.array_split(stream, 300)]
    return ctm.Corpus.from_texts(texts, metadata={"group": ["a", "b"] * 150}, no_below=1)


def fit_model(name, corpus, num_topics):
    model_class, settings, arguments = MODELS[name]
    return model_class(num_topics=num_topics, iterations=2, **settings).fit(corpus, *arguments)


@pytest.mark.parametrize("name", MODELS)
def test_estimate_matches_peak_allocation(name, wide_corpus, monkeypatch):
    estimates = []
    monkeypatch.setattr(cooccurrence, "_MAX_BLOCK_VALUES", 50_000)
    monkeypatch.setattr(
        footprint,
        "require_memory",
        lambda byte_count, remedy, mapped_bytes: estimates.append(byte_count + mapped_bytes),
    )
    fit_model(name, wide_corpus, 32)  # Loads the kernels and modules.
    estimates.clear()
    tracemalloc.start()
    try:
        fit_model(name, wide_corpus, 256)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0.5 * max(estimates) < peak < 1.25 * max(estimates)


@pytest.mark.parametrize("name", MODELS)
def test_rejection_counts_used_memory_and_precedes_sampling(name, wide_corpus, monkeypatch):
    monkeypatch.setattr(memory, "get_address_space_limit", lambda: 6e9)
    monkeypatch.setattr(memory, "read_memory_usage", lambda: (0, 6e9 - 2.5e7))
    monkeypatch.delattr(BaseSampler, "__init__")
    with pytest.raises(ctm.InputError, match=r"GB of memory.*num_topics"):
        fit_model(name, wide_corpus, 256)


def test_mapped_arrays_need_only_address_space(monkeypatch):
    monkeypatch.setattr(memory, "get_address_space_limit", lambda: 2e15)
    memory.require_memory(1, "", mapped_bytes=1e15)
    with pytest.raises(ctm.InputError, match="GB of memory"):
        memory.require_memory(1, "", mapped_bytes=3e15)
