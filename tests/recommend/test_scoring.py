import numpy as np
from scipy import sparse

from ctm_plugin.recommend.ctr.similarities import Neighborhood
from ctm_plugin.recommend.user_batch import UserBatch, get_csr_rows
from ctm_plugin.utils.sparse import to_canonical_csr


def test_neighborhood_scores_use_only_the_strongest_neighbors():
    likes = to_canonical_csr(sparse.random(6, 30, 0.3, random_state=0) > 0, np.float32)
    features = to_canonical_csr(sparse.random(30, 20, 0.3, random_state=1), np.float32)
    scorer = Neighborhood(features, to_canonical_csr(features.T, np.float32), 4)
    scores = np.zeros(likes.shape, np.float32)
    scorer.add_scores(UserBatch(np.empty((6, 0)), get_csr_rows(likes, np.arange(6))), scores)

    affinities = (likes @ features).toarray()
    affinities[affinities < np.sort(affinities)[:, [-4]]] = 0
    unit_affinities = affinities / np.linalg.norm(affinities, axis=1, keepdims=True)
    np.testing.assert_allclose(scores, unit_affinities @ features.T, rtol=1e-5)
