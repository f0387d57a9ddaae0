"""Estimation of LDA's topics by gensim's online variational inference (Hoffman et al., 2010)."""

from typing import TYPE_CHECKING

import numpy as np

from ctm_plugin.data import Corpus
from ctm_plugin.exceptions import InputError
from ctm_plugin.parallel import Executor
from ctm_plugin.text import make_dictionary
from ctm_plugin.topics.inference import infer_proportions
from ctm_plugin.topics.lda.estimation import Estimate
from ctm_plugin.topics.topics import Topics
from ctm_plugin.topics.variational import compute_bound, run_online_step
from ctm_plugin.training import State, run_until_converged
from ctm_plugin.utils import SparseMatrix

if TYPE_CHECKING:
    from gensim.models import LdaModel

_MIN_PASSES = 5
_MAX_PASSES = 100
_TOLERANCE = 0.004  # The gain in the variational bound per token over one pass.
_BOUND_SAMPLE_SIZE = 1000


def estimate_by_gensim(
    corpus: Corpus, num_topics: int, passes: int | None, seed: int, executor: Executor
) -> Estimate:
    """Estimate topics with a new gensim model. If `passes` is None, train until convergence."""
    if executor.is_remote:
        raise InputError('method="gensim" cannot run on a cluster. Omit client, or use "gibbs".')
    from ctm_plugin.topics.gensim_model import LdaModel

    dictionary = make_dictionary(corpus.words, corpus.counts)
    model = LdaModel(id2word=dictionary, num_topics=num_topics, random_state=seed)
    return train_gensim_model(model, corpus, passes, seed, executor.threads.workers)


def train_gensim_model(
    model: "LdaModel", corpus: Corpus, passes: int | None, seed: int, workers: int | None
) -> Estimate:
    """Train `model` further, in place, on a corpus with the same vocabulary."""
    model.workers = workers
    trainer = _OnlineTrainer(model, corpus.counts, seed)
    trace = run_until_converged(
        "Finding topics", trainer, passes, trainer.run_pass, _has_converged, _MAX_PASSES
    )
    topics = Topics.from_gensim(model, corpus.rule).with_changes(words=corpus.words)
    return Estimate(topics, infer_proportions(topics, corpus.counts, workers), trace)


def _has_converged(bounds: list[float]) -> bool:
    return len(bounds) > _MIN_PASSES and bounds[-1] - bounds[-2] < _TOLERANCE


class _OnlineTrainer:
    """The loop of gensim's `update`, over the rows of a count matrix instead of lists of pairs."""

    def __init__(self, model: "LdaModel", counts: SparseMatrix, seed: int) -> None:
        self._model = model
        self._counts = counts
        self._token_count = counts.data.sum()
        self._pass_count = 0
        model.random_state = np.random.default_rng(seed)
        model.state.numdocs += counts.shape[0]
        # Online updates learn almost nothing from documents that are sorted by subject.
        self._shuffled_rows = model.random_state.permutation(counts.shape[0])
        is_nonempty = np.diff(counts.indptr)[self._shuffled_rows] > 0
        self._bound_sample = counts[self._shuffled_rows[is_nonempty][:_BOUND_SAMPLE_SIZE]]

    def run_pass(self) -> float:
        """Train on every document once, and return the estimated variational bound per token."""
        model = self._model
        rows = self._shuffled_rows
        chunk_size = min(model.chunksize, len(rows))
        for start in range(0, len(rows), chunk_size):
            chunk = self._counts[rows[start : start + chunk_size]]
            rho = (model.offset + self._pass_count + model.num_updates / chunk_size) ** -model.decay
            run_online_step(model, chunk, rho, extra_pass=self._pass_count > 0)
        self._pass_count += 1
        subsample_ratio = self._token_count / self._bound_sample.data.sum()
        bound = compute_bound(model, [self._bound_sample], None, subsample_ratio)
        return float(bound / self._token_count)

    def get_state(self) -> State:
        model = self._model
        return {
            "pass_count": self._pass_count,
            "random_state": model.random_state,
            "sstats": model.state.sstats,
            "expElogbeta": model.expElogbeta,
        }

    def set_state(self, state: State) -> None:
        model = self._model
        self._pass_count = state["pass_count"]
        model.random_state = state["random_state"]
        model.state.sstats = state["sstats"]
        model.expElogbeta = state["expElogbeta"]
