"""Continuing an earlier model's topics on a new corpus, with their numbers and names."""

from itertools import pairwise

import numpy as np

from ctm_plugin.data import Corpus
from ctm_plugin.exceptions import InputError
from ctm_plugin.numerics import select_top_k
from ctm_plugin.parallel import Executor
from ctm_plugin.topics.inference import infer_proportions
from ctm_plugin.topics.lda.estimation import Estimate, run_sampler
from ctm_plugin.topics.lda.gibbs import GibbsSampler
from ctm_plugin.topics.topics import Topics
from ctm_plugin.utils import split_evenly

_SWEEPS = 30
_INITIAL_TOPICS_PER_DOCUMENT = 12
_TOKENS_PER_CHUNK = 100_000


def continue_topics(previous: Topics, corpus: Corpus, seed: int, executor: Executor) -> Estimate:
    """Run a short Gibbs chain from `previous`, on the vocabulary of `corpus`."""
    previous.rule.check_language(corpus.rule.lang)
    previous_indices = {word: index for index, word in enumerate(previous.words)}
    word_indices = np.array([previous_indices.get(word, -1) for word in corpus.words])
    if (word_indices < 0).all():
        raise InputError("warm_start shares no word with the corpus. Omit warm_start.")
    counts = previous.vectorizer.build_corpus(corpus).counts
    doc_topics = infer_proportions(previous, counts, executor.threads.workers)
    top_topics, top_proportions = select_top_k(doc_topics, _INITIAL_TOPICS_PER_DOCUMENT)

    sampler = GibbsSampler(corpus.counts, previous.num_topics, seed, executor.threads)
    rng = np.random.default_rng([seed, 1])
    assignments = np.empty_like(sampler.assignments)
    for start, stop in pairwise(split_evenly(sampler.token_count, _TOKENS_PER_CHUNK)):
        rows = sampler.docs[start:stop]
        words = word_indices[sampler.words[start:stop], None]
        candidates = top_topics[rows]
        # A new word starts in the topics of its document.
        likelihoods = np.where(words >= 0, previous.word_topics[words, candidates], 1)
        cumulative_weights = np.cumsum(top_proportions[rows] * likelihoods, axis=1)
        thresholds = rng.random((stop - start, 1), np.float32) * cumulative_weights[:, -1:]
        positions = (cumulative_weights[:, :-1] < thresholds).sum(axis=1)
        assignments[start:stop] = candidates[np.arange(stop - start), positions]
    sampler.replace_assignments(assignments)
    sampler.alpha = previous.alpha.copy()
    topics, doc_topics, trace = run_sampler(sampler, corpus, _SWEEPS, sorts_topics=False)
    return Estimate(topics.with_changes(names=list(previous.names)), doc_topics, trace)
