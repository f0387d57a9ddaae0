"""The Viterbi segmentation against an enumeration of all paths."""

from itertools import product

import numpy as np
import pytest

from ctm_plugin.topics.segmentation import segment_words


@pytest.mark.parametrize(("stay", "background"), [(0.95, 0.3), (0.5, 0.9), (0, 0)])
@pytest.mark.parametrize("seed", range(3))
def test_segmentation_is_most_probable_path(lda, seed, stay, background):
    random = np.random.default_rng(seed)
    topics = lda.topics
    word_indices = random.integers(len(topics.words), size=6)
    theta = random.dirichlet(np.ones(4))
    phi = topics.word_topics[word_indices]
    word_probabilities = phi @ topics.sizes / topics.sizes.sum()
    emissions = background * word_probabilities[:, None] + (1 - background) * phi
    transitions = stay * np.eye(4) + (1 - stay) * theta
    paths = np.array(list(product(range(4), repeat=6)))
    path_probabilities = (
        theta[paths[:, 0]]
        * transitions[paths[:, :-1], paths[:, 1:]].prod(axis=1)
        * emissions[range(6), paths].prod(axis=1)
    )
    actual = segment_words(topics, word_indices, theta, stay, background)
    assert actual.tolist() == paths[path_probabilities.argmax()].tolist()
