"""Fitting NetPLSA: EM with a graph penalty on the topic proportions."""

import numpy as np
from scipy import sparse

from ctm_plugin.context.em.blocks import ProportionBlock, TopicBlock
from ctm_plugin.context.em.driver import EMDriver
from ctm_plugin.context.plsa.estimation import PLSASettings, build_topics, initialize_topics
from ctm_plugin.data import Corpus
from ctm_plugin.numerics import maximize_on_simplex
from ctm_plugin.parallel import Executor
from ctm_plugin.topics import ROWS_PER_NODE, Estimate, infer_proportions
from ctm_plugin.utils import SparseMatrix, sum_rows


class GraphProportionBlock(ProportionBlock):
    """Proportions with the penalty (penalty_weight / 2) graph[d, e] |theta_d - theta_e|^2 per edge.

    The M-step moves all nodes at once, each toward the midpoints of its edges. That minimizes an
    upper bound on the penalty, so the objective still increases.

    fixed_neighbors: the padded proportions of the columns of `graph`, if those are other nodes
    """

    def __init__(
        self,
        proportions: np.ndarray,
        alpha: float,
        graph: SparseMatrix,
        penalty_weight: float,
        fixed_neighbors: np.ndarray | None = None,
    ) -> None:
        super().__init__(proportions, alpha)
        self._graph = graph
        self._penalty_weight = penalty_weight
        self._fixed_neighbors = fixed_neighbors
        self._num_topics = proportions.shape[1]
        self._degrees = sum_rows(graph).astype(np.float32)[:, None]

    def update(self, gradients: np.ndarray) -> None:
        rows = np.flatnonzero(self._degrees * self._penalty_weight)
        counts = (self.values * gradients + self._alpha)[rows, : self._num_topics]
        degrees = self._degrees[rows]
        if self._fixed_neighbors is None:
            neighbor_means = (self._graph @ self.values)[rows] / degrees
            targets = (neighbor_means + self.values[rows]) / 2
            degrees = 2 * degrees
        else:
            targets = (self._graph @ self._fixed_neighbors)[rows] / degrees
        super().update(gradients)  # The result for the nodes with no penalty.
        scaled_counts = np.ascontiguousarray(counts / degrees)
        solutions = np.zeros_like(targets)
        maximize_on_simplex(0, len(rows), scaled_counts, self._penalty_weight, targets, solutions)
        self.values[rows] = solutions

    def compute_log_prior(self) -> float:
        proportions = self.values.astype(np.float64)
        laplacian_product = self._degrees * proportions - self._graph @ proportions
        squared_distances = float((proportions * laplacian_product).sum())
        return super().compute_log_prior() - self._penalty_weight / 2 * squared_distances


def estimate_netplsa(
    corpus: Corpus,
    nodes: Corpus,
    graph: SparseMatrix,
    penalty_weight: float,
    settings: PLSASettings,
    executor: Executor,
) -> Estimate:
    """Fit to `nodes` and their symmetric `graph`. `corpus` gives the initial topics and labels."""
    node_count = len(nodes)
    initial = initialize_topics(corpus, settings, executor, extra_rows=ROWS_PER_NODE * node_count)
    topic_block = TopicBlock(initial.word_topics, initial.pseudo_counts)
    proportions = GraphProportionBlock(
        infer_proportions(initial.gibbs_topics, nodes.counts, executor.threads.workers),
        settings.alpha,
        graph,
        penalty_weight,
    )
    # A node's neighbors may be in other shards, so every node's proportions are a shared row.
    driver = EMDriver(executor, nodes.sharded_counts, initial.background_mass, None, settings.alpha)
    identity = sparse.eye_array(node_count, dtype=np.float32, format="csr")
    driver.set_shared_weights(identity, initial.num_topics)
    trace = driver.run(topic_block, proportions, settings.iterations)
    doc_topics = driver.compute_doc_topics(initial.num_topics)
    topics = build_topics(
        corpus, settings, initial, topic_block.expected_counts, node_count, executor
    )
    return Estimate(topics, doc_topics, trace)
