import numpy as np
import pytest
from scipy import sparse, stats

from ctm_plugin.numerics.jit import kernel
from ctm_plugin.numerics.least_squares import LeastSquaresSolver, compute_gram_matrix
from ctm_plugin.numerics.products import compute_sampled_dot_products, multiply_sparse_dense
from ctm_plugin.numerics.sampling import SCRATCH_WIDTH, draw_categorical
from ctm_plugin.numerics.simd import LANES, allocate_padded, pad_array
from ctm_plugin.numerics.simplex import maximize_on_simplex
from ctm_plugin.numerics.top_k import select_top_k
from ctm_plugin.utils.sparse import to_canonical_csr


def make_sparse_matrix(row_count, column_count, density=0.2):
    matrix = sparse.random(row_count, column_count, density, random_state=0)
    return to_canonical_csr(matrix, np.float32)


@kernel
def draw_samples(sums, samples):
    draw_categorical(sums, len(samples), 7, 0, samples)


@pytest.mark.parametrize("category_count", [1, 3, 16, 17, 100])
def test_categorical_samples_follow_the_weights(category_count):
    weights = np.random.default_rng(category_count).random(category_count) + 0.05
    weights[1::5] = 0
    sums = allocate_padded(50_000, category_count + SCRATCH_WIDTH)
    sums[:, :-SCRATCH_WIDTH] = pad_array(weights).reshape(-1, LANES).cumsum(axis=0).ravel()
    samples = np.empty(len(sums), np.uint64)
    draw_samples(sums, samples)
    counts = np.bincount(samples.astype(int), minlength=category_count)
    assert len(counts) == category_count
    assert not counts[weights == 0].any()
    expected = len(samples) * weights[weights > 0] / weights.sum()
    chi_squared = ((counts[weights > 0] - expected) ** 2 / expected).sum()
    assert chi_squared < stats.chi2.ppf(0.999, category_count)


@pytest.mark.parametrize(("width", "n"), [(1, 1), (15, 4), (16, 16), (70, 5), (33, 100)])
def test_top_k_matches_a_stable_sort(width, n):
    scores = np.random.default_rng(0).integers(-3, 9, (20, width)).astype(np.float32)
    scores[scores < 0] = -np.inf
    order = np.argsort(-scores, axis=1, kind="stable")[:, :n]
    expected_values = np.take_along_axis(scores, order, 1)
    columns, values = select_top_k(scores, n)
    np.testing.assert_array_equal(values, expected_values)
    np.testing.assert_array_equal(columns, np.where(np.isinf(expected_values), -1, order))


@pytest.mark.parametrize("width", [3, 16, 70])
def test_sparse_products_match_numpy(width, threads):
    rng = np.random.default_rng(0)
    matrix = make_sparse_matrix(30, 20)
    left = rng.normal(size=(30, width))
    right = rng.normal(size=(20, width))
    product = multiply_sparse_dense(matrix, pad_array(right), threads)
    np.testing.assert_allclose(product[:, :width], matrix @ right, atol=1e-5)
    dots = compute_sampled_dot_products(matrix, pad_array(left), pad_array(right), threads)
    np.testing.assert_allclose(dots, (left @ right.T)[matrix.nonzero()], atol=1e-4)


@pytest.mark.parametrize(("unobserved_weight", "density"), [(0.01, 0.03), (0.01, 0.7), (0, 0.3)])
def test_solver_matches_dense_weighted_least_squares(unobserved_weight, density, threads):
    rng = np.random.default_rng(0)
    targets = make_sparse_matrix(25, 60, density)
    vectors = rng.normal(size=(60, 20))
    means = rng.random((25, 20))
    ridge = 0.5
    padded_vectors = pad_array(vectors)
    gram_matrix = unobserved_weight * compute_gram_matrix(padded_vectors, threads)
    solver = LeastSquaresSolver(padded_vectors, gram_matrix, ridge, 1 - unobserved_weight, threads)
    solutions = solver.solve_rows(targets, threads, pad_array(means))[:, :20]
    for row, row_targets in enumerate(targets.toarray()):
        weighted_vectors = vectors.T * np.where(row_targets != 0, 1, unobserved_weight)
        expected = np.linalg.solve(
            weighted_vectors @ vectors + ridge * np.eye(20),
            weighted_vectors @ row_targets + ridge * means[row],
        )
        np.testing.assert_allclose(solutions[row], expected, atol=2e-4)


def test_solver_weights_each_entry_by_its_signed_confidence(threads):
    rng = np.random.default_rng(0)
    confidences = make_sparse_matrix(25, 60, 0.3)
    confidences.data[:] = rng.choice([-2, -0.5, 0.3, 1, 4], confidences.nnz)
    vectors = rng.normal(size=(60, 20))
    solver = LeastSquaresSolver(
        pad_array(vectors), np.zeros((32, 32)), 2, 0.9, threads, has_confidences=True
    )
    solutions = solver.solve_rows(confidences, threads)[:, :20]
    for solution, row in zip(solutions, confidences.toarray(), strict=True):
        normal_matrix = 0.9 * (vectors.T * np.abs(row)) @ vectors + 2 * np.eye(20)
        np.testing.assert_allclose(
            solution, np.linalg.solve(normal_matrix, row @ vectors), atol=2e-4
        )


@pytest.mark.parametrize(
    ("counts", "penalty", "target", "expected"),
    [
        ([3, 1, 0.5], 10.0, [0.1, 0.8, -0.2], [0.398255, 0.532693, 0.069053]),
        ([0, 0, 0], 1.0, [1, 0.5, -1], [0.75, 0.25, 0]),
    ],
)
def test_simplex_maximum_matches_reference_values(counts, penalty, target, expected):
    out = np.empty((1, 3), np.float32)
    maximize_on_simplex(0, 1, np.float32([counts]), penalty, np.float32([target]), out)
    np.testing.assert_allclose(out[0], expected, atol=1e-6)
