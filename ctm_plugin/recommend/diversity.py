"""Re-ranking by maximal marginal relevance (Carbonell and Goldstein, 1998)."""

import numpy as np

SHORTLIST_SIZE = 200


def compute_diverse_order(
    rows: np.ndarray, scores: np.ndarray, doc_topics: np.ndarray, diversity: float, n: int
) -> np.ndarray:
    """Return `n` positions in one user's ranking, of which only the shortlist is reordered.

    Each step selects the maximum of (1 - diversity) * relevance - diversity * similarity, where
    relevance is the score scaled to [0, 1] within the shortlist, and similarity is the largest
    Bhattacharyya coefficient between the topic proportions and those of a selected document.

    rows, scores: as from `select_top_k`, best first and padded with the row -1
    """
    order = np.arange(min(n, len(rows)))
    size = int(np.count_nonzero(rows[:SHORTLIST_SIZE] >= 0))
    if size < 2:
        return order
    margins = scores[:size] - scores[size - 1]
    gains = (1 - diversity) * margins / (margins[0] or 1)
    unit_vectors = np.sqrt(doc_topics[rows[:size]])
    similarities = np.zeros(size, np.float32)
    for rank in range(min(n, size)):
        position = (gains - diversity * similarities).argmax()
        order[rank] = position
        gains[position] = -np.inf
        np.maximum(similarities, unit_vectors @ unit_vectors[position], out=similarities)
    return order
