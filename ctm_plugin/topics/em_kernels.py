"""The EM pass over one document's nonzero counts, and the inference kernels built on it.

`indptr`, `indices` and `counts` are the arrays of a CSR (documents, words) matrix. Every topic axis
is zero-padded to `padded_width`, a multiple of LANES.
"""

from typing import Any

import numpy as np

from ctm_plugin.numerics import (
    LANES,
    compute_row_dots,
    get_max_row_length,
    get_row_extent,
    inlined,
    kernel,
    load,
    maximum,
    reduce_add,
    splat,
    store,
    sum_weighted_rows,
)


@inlined
def run_em_pass(
    word_topics: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    first: int,
    length: int,
    weights: np.ndarray,
    offsets: np.ndarray,
    ratios: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Distribute counts[first : first + length] among the topics, writing ratios and gradient.

    ratios_w = c_w / (offsets_w + sum_k weights_k phi_kw)
    gradient_k = sum_w ratios_w phi_kw, so topic k's expected count is weights_k gradient_k

    word_topics: (word_count, padded_width), phi
    weights, gradient: (padded_width,)
    offsets: (word_count,), positive
    """
    compute_row_dots(word_topics, indices, first, length, weights, ratios)
    for i in range(np.uint64(length)):
        nonzero = np.uint64(first) + i
        ratios[i] = np.float32(counts[nonzero]) / (ratios[i] + offsets[np.uint32(indices[nonzero])])
    sum_weighted_rows(word_topics, indices, first, length, ratios, gradient)


@kernel
def count_runs(
    lengths: np.ndarray, indices: np.ndarray, indptr: np.ndarray, counts: np.ndarray
) -> None:
    """Run-length encode documents into CSR rows, overwriting `indices`.

    lengths: (document_count,), the tokens in each document
    indices: each document's sorted word indices, concatenated; negative ones are dropped
    """
    first_token = 0
    nonzero_count = 0
    for doc in range(len(lengths)):
        indptr[doc] = nonzero_count
        previous_word = -1
        for word in indices[first_token : first_token + lengths[doc]]:
            if word > previous_word:
                indices[nonzero_count] = word
                counts[nonzero_count] = 1
                previous_word = word
                nonzero_count += 1
            elif word >= 0:
                counts[nonzero_count - 1] += 1
        first_token += lengths[doc]
    indptr[len(lengths)] = nonzero_count


@kernel
def fold_in_documents(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    word_topics: np.ndarray,
    alpha: np.ndarray,
    offsets: np.ndarray,
    max_iterations: int,
    tolerance: float,
    out: np.ndarray,
) -> None:
    """Write the topic proportions of documents start to stop, with the topics held fixed.

    It iterates theta_k ~ alpha_k + topic k's expected count, until the L1 change is below
    `tolerance`.

    out: (document_count, num_topics), not padded
    """
    padded_width = len(alpha)
    ratios = np.empty(get_max_row_length(indptr, start, stop) + 3, np.float32)
    theta = np.empty(padded_width, np.float32)
    buffer = np.empty(padded_width, np.float32)  # The gradient, and then the unnormalized theta.
    for doc in range(start, stop):
        first, length = get_row_extent(indptr, doc)
        for k in range(0, padded_width, LANES):
            store(theta, k, splat(1 / out.shape[1]))
        for _ in range(max_iterations):
            run_em_pass(word_topics, indices, counts, first, length, theta, offsets, ratios, buffer)
            total = splat(0)
            for k in range(0, padded_width, LANES):
                store(buffer, k, load(alpha, k) + load(theta, k) * load(buffer, k))
                total += load(buffer, k)
            scale = splat(np.float32(1) / reduce_add(total))
            change = splat(0)
            for k in range(0, padded_width, LANES):
                old = load(theta, k)
                new = load(buffer, k) * scale
                change += maximum(new - old, old - new)
                store(theta, k, new)
            if reduce_add(change) < tolerance:
                break
        for k in range(out.shape[1]):
            out[doc, k] = theta[k]


@inlined
def _compute_exp_digamma(x: Any) -> Any:
    """Return exp(digamma(x)) in each lane of a vector, to about 1e-5, and at least about 1e-17."""
    one = splat(1)
    # digamma(x) = digamma(x + 4) - shift, and exp(digamma(y + 1/2)) has a short asymptotic series.
    x = maximum(x, splat(1e-9))
    shift = one / x + one / (x + one) + one / (x + splat(2)) + one / (x + splat(3))
    y = x + splat(3.5)
    inverse = one / y
    series = y + inverse * (splat(1 / 24) - splat(37 / 5760) * inverse * inverse)
    # exp(-shift) is the 64th power of a Taylor polynomial.
    z = maximum(shift * splat(-1 / 64), splat(-40 / 64))
    power = one + z * splat(1 / 7)
    for order in (6, 5, 4, 3, 2, 1):
        power = one + z * splat(1 / order) * power
    for _ in range(6):
        power *= power
    return series * power


@inlined
def _compute_doc_weights(
    gamma: np.ndarray, doc: int, topic_mask: np.ndarray, out: np.ndarray
) -> None:
    """Set `out` to exp E[log theta] under Dirichlet(gamma[doc])."""
    total = splat(0)
    for k in range(0, len(out), LANES):
        total += load(gamma, (doc, k))
    scale = splat(1) / _compute_exp_digamma(splat(reduce_add(total)))
    for k in range(0, len(out), LANES):
        store(out, k, _compute_exp_digamma(load(gamma, (doc, k))) * scale * load(topic_mask, k))


@kernel
def run_variational_step(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    word_topics: np.ndarray,
    alpha: np.ndarray,
    topic_mask: np.ndarray,
    offsets: np.ndarray,
    max_iterations: int,
    tolerance: float,
    gamma: np.ndarray,
    doc_weights: np.ndarray,
    nonzero_ratios: np.ndarray,
) -> None:
    """Run the E-step of variational LDA (Hoffman et al., 2010) on documents start to stop.

    word_topics: (word_count, padded_width), exp E[log phi]
    topic_mask: (padded_width,), 1 for a topic and 0 for padding
    gamma: (document_count, padded_width), updated in place until its L1 change is below `tolerance`
    doc_weights: (document_count, padded_width), receives the weights of the last `run_em_pass`
    nonzero_ratios: (len(counts),), receives the ratios of the last `run_em_pass`
    """
    padded_width = len(alpha)
    ratios = np.empty(get_max_row_length(indptr, start, stop) + 3, np.float32)
    weights = np.empty(padded_width, np.float32)
    gradient = np.empty(padded_width, np.float32)
    for doc in range(start, stop):
        first, length = get_row_extent(indptr, doc)
        has_converged = False
        for iteration in range(max_iterations + 1):
            _compute_doc_weights(gamma, doc, topic_mask, weights)
            run_em_pass(
                word_topics, indices, counts, first, length, weights, offsets, ratios, gradient
            )
            if has_converged or iteration == max_iterations:
                break
            change = splat(0)
            for k in range(0, padded_width, LANES):
                old = load(gamma, (doc, k))
                new = load(alpha, k) + load(weights, k) * load(gradient, k)
                change += maximum(new - old, old - new)
                store(gamma, (doc, k), new)
            has_converged = reduce_add(change) < tolerance
        for k in range(0, padded_width, LANES):
            store(doc_weights, (doc, k), load(weights, k))
        for i in range(length):
            nonzero_ratios[first + i] = ratios[i]


@kernel
def compute_geometric_means(
    start: int, stop: int, shapes: np.ndarray, scales: np.ndarray, out: np.ndarray
) -> None:
    """Set out[start:stop] to exp(digamma(shapes[start:stop])) * scales.

    shapes, out: (row_count, padded_width); they may be the same array
    scales: (padded_width,)
    """
    for row in range(start, stop):
        for k in range(0, len(scales), LANES):
            store(out, (row, k), _compute_exp_digamma(load(shapes, (row, k))) * load(scales, k))
