"""The second stage of a CTR fit: from topics and likes to user and item vectors."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ctm_plugin.data import Corpus
from ctm_plugin.numerics import compute_idf, pad_array
from ctm_plugin.parallel import Executor
from ctm_plugin.recommend.ctr.factors import Factors
from ctm_plugin.recommend.ctr.hyperparameters import Hyperparameters
from ctm_plugin.recommend.ctr.joint import JointTopics
from ctm_plugin.recommend.ctr.ratings import RatingModel, fit_rating_model
from ctm_plugin.recommend.ctr.side_information import SideInformation
from ctm_plugin.recommend.ctr.tuning import TrainingData, select_hyperparameters
from ctm_plugin.recommend.ctr.word_regression import WordFeatures
from ctm_plugin.recommend.feedback import Feedback
from ctm_plugin.recommend.history import History
from ctm_plugin.topics import Topics
from ctm_plugin.training import Trace, make_convergence_test, run_until_converged
from ctm_plugin.utils import allocate_array, copy_array

_TOPIC_SCALE = 0.15
_CONVERGENCE_TOLERANCE = 2e-3
_MIN_ITERATIONS = 9


class Estimate(NamedTuple):
    """The values of a CTR's fitted fields. Arrays are unpadded."""

    topics: Topics
    doc_topics: np.ndarray
    trace: Trace
    user_vectors: np.ndarray
    text_vectors: np.ndarray
    item_vectors: np.ndarray
    word_vectors: np.ndarray
    idf: np.ndarray
    hyperparameters: Hyperparameters
    rating_model: RatingModel | None


def compute_topic_vectors(doc_topics: np.ndarray, use_words: bool) -> np.ndarray:
    """Return the topics' part of the item vectors. In the paper's model it is `doc_topics`."""
    if not use_words:
        return doc_topics
    # Square roots have unit norm, so a document of one topic does not outscore one of many.
    roots = np.sqrt(doc_topics, out=allocate_array(doc_topics.shape, np.float32))
    return np.multiply(roots, _TOPIC_SCALE, out=roots)


def select_feedback(history: History, use_words: bool) -> Feedback:
    """Return what CTR is fitted to. The paper's model has no confidences, dislikes or times."""
    return history.feedback if use_words else Feedback(history.likes)


def fit_second_stage(
    topics: Topics,
    corpus: Corpus,
    doc_topics: np.ndarray,
    history: History,
    side_information: SideInformation,
    settings: Mapping[str, Any],
    executor: Executor,
) -> Estimate:
    """Select the hyperparameters, and fit the vectors and any ratings. settings: a CTR's."""
    use_words = settings["use_words"]
    idf = compute_idf(corpus.counts)
    features = WordFeatures(corpus, idf) if use_words else None
    topic_vectors = compute_topic_vectors(doc_topics, use_words)
    feedback = select_feedback(history, use_words)
    data = TrainingData(feedback, topic_vectors, features, side_information)
    hyperparameters = select_hyperparameters(data, settings, executor)
    factors = Factors(feedback.matrix, topic_vectors, features, hyperparameters.penalties, executor)
    if settings["joint"]:
        joint_topics = JointTopics(topics, corpus.counts, doc_topics, executor.threads)
        trace = _fit_factors(factors, joint_topics, settings["iterations"])
        topics = joint_topics.topics
        doc_topics = joint_topics.doc_topics
        padded_vectors = pad_array(doc_topics)
    else:
        trace = _fit_factors(factors, None, settings["iterations"])
        padded_vectors = factors.compute_text_vectors()

    num_topics = topics.num_topics
    text_vectors = copy_array(padded_vectors[:, :num_topics])
    item_vectors = copy_array(factors.fill_item_vectors(padded_vectors)[:, :num_topics])
    return Estimate(
        topics=topics,
        doc_topics=doc_topics,
        trace=trace,
        user_vectors=factors.user_vectors[:, :num_topics].copy(),
        text_vectors=text_vectors,
        item_vectors=item_vectors,
        word_vectors=factors.compute_word_vectors()[:, :num_topics].copy(),
        idf=idf,
        hyperparameters=hyperparameters,
        rating_model=fit_rating_model(history.rating_matrix, doc_topics, executor.threads),
    )


def _fit_factors(
    factors: Factors, joint_topics: JointTopics | None, iterations: int | None
) -> Trace:
    """Update `factors`, and any `joint_topics`, for `iterations` or until convergence."""

    def run_iteration() -> float:
        factors.run_iteration()
        if joint_topics is None:
            return factors.compute_objective()
        joint_topics.run_em_step(factors)
        return factors.compute_objective() + joint_topics.compute_objective()

    has_converged = make_convergence_test(_CONVERGENCE_TOLERANCE, _MIN_ITERATIONS)
    trace = run_until_converged(
        "Fitting readers", [factors, joint_topics], iterations, run_iteration, has_converged
    )
    factors.update_users()  # An exact solution, so that a score splits exactly among the likes.
    return trace
