"""The predictive distribution of the next event, averaged over the samples."""

import numpy as np

from ctm_plugin.network.event_modes.sampler import ALPHA
from ctm_plugin.utils import SparseMatrix, build_csr


class ModeMixture:
    """One mixture whose components are the modes of all samples, the first sample's first.

    sender_counts, receiver_counts: (person_count, component_count), the events of each component
    mode_counts: the events of each non-empty mode of the first sample
    """

    def __init__(
        self,
        endpoints: np.ndarray,
        person_count: int,
        samples: np.ndarray,
        num_modes: int,
        betas: np.ndarray,
    ) -> None:
        sample_count = len(samples)
        component_count = num_modes * sample_count
        components = (samples + num_modes * np.arange(sample_count)[:, None]).ravel()

        def count_events(persons: np.ndarray) -> SparseMatrix:
            coordinates = (np.tile(persons, sample_count), components)
            return build_csr(
                (np.ones(len(components)), coordinates), (person_count, component_count)
            )

        self.sender_counts = count_events(endpoints[0])
        self.receiver_counts = count_events(endpoints[1])
        self.mode_counts = np.bincount(samples[0])
        self._sender_beta, self._receiver_beta = betas
        event_counts = np.bincount(components, minlength=component_count)
        priors = (event_counts + ALPHA) / (event_counts + ALPHA).sum()
        normalizers = (event_counts + person_count * betas[:, None]).prod(axis=0)
        # p(component, sender, receiver) is this weight times the two smoothed counts.
        self._weights = priors / normalizers

    def compute_pair_probabilities(self, senders: np.ndarray, receivers: np.ndarray) -> np.ndarray:
        """Return p(sender, receiver) for each pair of person rows."""
        sent = self.sender_counts[senders]
        received = self.receiver_counts[receivers]
        # (sent + sender_beta) (received + receiver_beta), expanded to keep the terms sparse.
        terms = sent.multiply(received) + self._receiver_beta * sent + self._sender_beta * received
        constant_term = self._sender_beta * self._receiver_beta * self._weights.sum()
        return terms @ self._weights + constant_term

    def compute_receiver_probabilities(self, sender: int) -> np.ndarray:
        """Return p(sender, receiver) for every receiver."""
        weights = self._weights * (self.sender_counts[[sender]].toarray()[0] + self._sender_beta)
        return self.receiver_counts @ weights + self._receiver_beta * weights.sum()

    def compute_mode_posteriors(self, senders: np.ndarray, receivers: np.ndarray) -> np.ndarray:
        """Return p(mode | sender, receiver) over `mode_counts`. A row of -1 is marginalized out."""
        posteriors = np.tile(self.mode_counts + ALPHA, (len(senders), 1))
        for persons, counts, beta in (
            (senders, self.sender_counts, self._sender_beta),
            (receivers, self.receiver_counts, self._receiver_beta),
        ):
            is_known = persons >= 0
            known_counts = counts[persons[is_known]][:, : len(self.mode_counts)].toarray()
            totals = self.mode_counts + counts.shape[0] * beta
            posteriors[is_known] *= (known_counts + beta) / totals
        return posteriors / posteriors.sum(axis=1, keepdims=True)
