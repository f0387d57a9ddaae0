import copy
from functools import partial

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from ctm_plugin.recommend.ctr.coefficients import Coefficients
from tests import synthetic_data

MODEL_FACTORIES = {
    "ctr": ctm.CTR,
    "paper": partial(ctm.CTR, lambda_u=0.01, lambda_v=100, use_words=False),
    "ctpf": ctm.CTPF,
}


@pytest.fixture
def reads():
    return synthetic_data.make_reads()


@pytest.fixture(scope="session", params=MODEL_FACTORIES)
def make_model(request, lda):
    """A function that returns an unfitted recommender, of each kind in turn."""
    return partial(MODEL_FACTORIES[request.param], topics=lda)


@pytest.fixture(scope="session")
def shared_model(make_model, corpus):
    return make_model().fit(corpus, synthetic_data.make_reads())


@pytest.fixture
def model(shared_model):
    """A fitted recommender of each kind, which a test may update."""
    return copy.deepcopy(shared_model)


@pytest.fixture(scope="session")
def paper_ctr(corpus, lda):
    return MODEL_FACTORIES["paper"](topics=lda).fit(corpus, synthetic_data.make_reads())


@pytest.fixture(scope="session")
def shared_timed_model(corpus, lda):
    """A CTR with times up to 2021-04-10, weights, dislikes and all kinds of side information."""
    reads = synthetic_data.make_reads()
    days = pd.to_timedelta(np.random.default_rng(0).integers(99, size=len(reads)), "D")
    reads = reads.assign(time=pd.Timestamp("2021-01-01") + days, weight=1 + reads.index % 3)
    dislikes = pd.DataFrame(
        {"user": "u2", "item": ["d3", "d7"], "time": pd.Timestamp("2021-04-10"), "weight": -1}
    )
    coefficients = Coefficients(
        gate={"freshness:medium": 0.5, "momentum:medium": 0.2},
        time_scale=14 * 86400,
        trending_half_life=86400,
    )
    return ctm.CTR(topics=lda, coefficients=coefficients.to_json()).fit(
        corpus,
        pd.concat([reads, dislikes], ignore_index=True),
        features="theme",
        links=[(f"d{row}", f"d{row + 4}") for row in range(150)],
        embeddings=count_theme_words,
    )


def count_theme_words(texts):
    themes = [words.split() for words in synthetic_data.THEMES.values()]
    return [[sum(map(text.count, words)) for words in themes] for text in texts]


@pytest.fixture
def timed_model(shared_timed_model):
    return copy.deepcopy(shared_timed_model)
