"""Estimation of LDA's topics by Gibbs sampling: the schedule of sweeps, and its result."""

import math
from typing import NamedTuple

import numpy as np

from ctm_plugin.data import Corpus
from ctm_plugin.parallel import Executor
from ctm_plugin.topics.lda.distributed import DistributedGibbsSampler
from ctm_plugin.topics.lda.gibbs import BaseSampler, GibbsSampler
from ctm_plugin.topics.lda.seeding import Clusters
from ctm_plugin.topics.topics import Topics
from ctm_plugin.training import State, Trace, run_iterations
from ctm_plugin.utils import ThreadPool

METHODS = ("gibbs", "gensim")
"""The valid values of a model's `method`."""

_BURN_IN_SWEEPS = 20
_AVERAGING_SWEEPS = 15
_MAX_SWEEPS = 1000
_EVALUATION_INTERVAL = 5
_TOLERANCE = 0.025  # The gain in log likelihood per token over one convergence window.
# A word repeated within one document is evidence for a sparse prior, but predicts little about the
# next document. Sampling with a larger beta mixes faster and predicts better. A prior has less
# effect against more tokens, so the multiplier is interpolated between these two token counts.
_BETA_MULTIPLIER_TOKEN_COUNTS = (4e6, 12e6)
_BETA_MULTIPLIERS = (2.25, 3.25)
_MAX_ETA = 0.02  # Averaged probabilities need less smoothing than the counts of one sample.


class Estimate(NamedTuple):
    """Unlabeled topics, the (documents, topics) proportions, and the objective by iteration."""

    topics: Topics
    doc_topics: np.ndarray
    trace: Trace


def estimate_by_gibbs(
    corpus: Corpus, num_topics: int, sweeps: int | None, seed: int, executor: Executor
) -> Estimate:
    """Estimate topics by Gibbs sampling. If `sweeps` is None, sample until convergence."""
    clusters = executor.run_task(find_clusters, corpus, num_topics, seed)
    sampler: BaseSampler
    if executor.is_remote:
        sampler = DistributedGibbsSampler(corpus, num_topics, seed, clusters, executor)
    else:
        sampler = GibbsSampler(corpus.counts, num_topics, seed, executor.threads, clusters)
    return run_sampler(sampler, corpus, sweeps)


def find_clusters(
    corpus: Corpus, num_topics: int, seed: int, workers: int | None
) -> Clusters | None:
    """Return the clusters that initialize the sampler, or None for a random initialization."""
    with ThreadPool(workers) as threads:
        return Clusters.from_counts(corpus.counts, num_topics, seed, threads)


def run_sampler(
    sampler: BaseSampler, corpus: Corpus, sweeps: int | None, *, sorts_topics: bool = True
) -> Estimate:
    """Run `sampler` through its schedule, and return the averaged topics, by default by size."""
    schedule = _SweepSchedule(sampler, sweeps)
    trace = run_iterations("Finding topics", schedule, sweeps, schedule.run_sweep)
    word_counts = sampler.get_word_averages()
    order = np.arange(sampler.num_topics)
    if sorts_topics:
        order = np.argsort(-word_counts.sum(axis=0), kind="stable")
    topics = Topics.from_counts(
        corpus.words,
        word_counts.take(order, axis=1),
        alpha=sampler.alpha[order],
        eta=min(sampler.beta, _MAX_ETA),
        num_documents=len(corpus),
        rule=corpus.rule,
    )
    return Estimate(topics, sampler.compute_proportions(order), trace)


class _SweepSchedule:
    """Three phases: burn-in with fixed priors, prior optimization until convergence, averaging."""

    def __init__(self, sampler: BaseSampler, sweeps: int | None) -> None:
        sampler.beta_multiplier = float(
            np.interp(sampler.token_count, _BETA_MULTIPLIER_TOKEN_COUNTS, _BETA_MULTIPLIERS)
        )
        self._sampler = sampler
        self._last_sweep = sweeps or _MAX_SWEEPS
        self._stops_on_convergence = sweeps is None
        # With few topics, the initialization is mostly random and a sweep is faster.
        burn_in_multiplier = 2 if sampler.num_topics < 50 else 1
        self._burn_in_sweeps = min(_BURN_IN_SWEEPS * burn_in_multiplier, self._last_sweep // 3)
        self._averaging_sweeps = min(_AVERAGING_SWEEPS, math.ceil(self._last_sweep / 5))
        # A small corpus has a noisier objective and cheaper sweeps, so its window is longer.
        evaluation_count = int(np.clip(3e6 // sampler.token_count, 2 * burn_in_multiplier, 20))
        self._convergence_window = _EVALUATION_INTERVAL * evaluation_count

    def run_sweep(self, sweep: int, trace: Trace) -> bool:
        """Run sweep number `sweep`, counted from 1, and return whether it was the last."""
        first_averaged_sweep = self._last_sweep - self._averaging_sweeps + 1
        if sweep == first_averaged_sweep:
            self._sampler.start_averaging()
        self._sampler.run_sweep()
        if sweep % _EVALUATION_INTERVAL == 0 or sweep == self._last_sweep:
            trace[sweep] = self._sampler.compute_log_likelihood(
                optimize_priors=self._burn_in_sweeps <= sweep < first_averaged_sweep
            )
            if self._stops_on_convergence and self._has_converged(sweep, trace):
                self._last_sweep = min(self._last_sweep, sweep + self._averaging_sweeps)
        return sweep == self._last_sweep

    def _has_converged(self, sweep: int, trace: Trace) -> bool:
        window_start = sweep - self._convergence_window
        if window_start <= self._burn_in_sweeps:
            return False
        return trace[sweep] - trace[window_start] < _TOLERANCE

    def get_state(self) -> State:
        return {"sampler": self._sampler, "last_sweep": self._last_sweep}

    def set_state(self, state: State) -> None:
        self._sampler = state["sampler"]
        self._last_sweep = state["last_sweep"]
