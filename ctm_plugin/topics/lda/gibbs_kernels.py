"""The kernels of collapsed Gibbs sampling. `GibbsSampler` owns and describes their arrays."""

import numpy as np

from ctm_plugin.numerics import (
    LANES,
    compare_greater,
    draw_categorical,
    find_lowest_bit,
    inlined,
    kernel,
    load,
    prefetch,
    reduce_add,
    splat,
    store,
)

ONE = np.float32(1)  # A literal 1 would promote float32 counts to float64.


@kernel
def expand_tokens(
    start: int,
    stop: int,
    doc_bounds: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    word_groups: np.ndarray,
    batch_size: int,
    block_bounds: np.ndarray,
    docs: np.ndarray,
    words: np.ndarray,
) -> None:
    """Expand the CSR counts of document groups start to stop into `docs` and `words`, by block.

    Within a block, adjacent tokens come from distant documents, so that the draws of a batch are
    nearly independent.

    doc_bounds: (grid_size + 1,), the first document of each group
    word_groups: (word_count,), the group of each word
    block_bounds: (grid_size, grid_size + 1). On entry, column 0 holds each group's first token and
        the rest is zero. On return, each row holds the token bounds of its group's blocks.
    """
    grid_size = len(block_bounds)
    for group in range(start, stop):
        for nonzero in range(indptr[doc_bounds[group]], indptr[doc_bounds[group + 1]]):
            block_bounds[group, word_groups[indices[nonzero]] + 1] += counts[nonzero]
        written_counts = np.empty(grid_size, np.int64)
        for block in range(grid_size):
            block_bounds[group, block + 1] += block_bounds[group, block]
            written_counts[block] = 0
        for doc in range(doc_bounds[group], doc_bounds[group + 1]):
            for nonzero in range(indptr[doc], indptr[doc + 1]):
                block = word_groups[indices[nonzero]]
                block_start = block_bounds[group, block]
                batch_count = (block_bounds[group, block + 1] - block_start) // batch_size
                for rank in range(written_counts[block], written_counts[block] + counts[nonzero]):
                    offset = rank
                    if rank < batch_count * batch_size:
                        offset = rank % batch_count * batch_size + rank // batch_count
                    docs[block_start + offset] = doc
                    words[block_start + offset] = indices[nonzero]
                written_counts[block] += counts[nonzero]


@kernel
def count_assignments(rows: np.ndarray, assignments: np.ndarray, out: np.ndarray) -> None:
    """Add 1 to out[rows[token], assignments[token]] for every token."""
    for token in range(len(rows)):
        out[rows[token], assignments[token]] += ONE


@kernel
def sample_blocks(
    start: int,
    stop: int,
    diagonal: int,
    seed: int,
    batch_size: int,
    block_bounds: np.ndarray,
    docs: np.ndarray,
    words: np.ndarray,
    assignments: np.ndarray,
    doc_counts: np.ndarray,
    word_counts: np.ndarray,
    smoothed_totals: np.ndarray,
    alpha: np.ndarray,
    beta: np.float32,
    num_topics: int,
    total_deltas: np.ndarray,
    scratch: np.ndarray,
    doc_sums: np.ndarray,
    word_sums: np.ndarray,
    topic_weights: np.ndarray,
) -> None:
    """Resample the tokens of one diagonal's blocks, in document groups start to stop.

    p(z = k) ~ (n_dk + alpha_k) (n_kw + beta) / (n_k + V beta)

    The blocks of a diagonal share no document and no word. The tokens of a batch are subtracted
    from the counts together and added back together, so no draw waits for the previous one.

    smoothed_totals: (padded_width,), n_k + V beta at the start of the diagonal
    total_deltas: (grid_size, padded_width), accumulates each block's change to n_k
    scratch: (grid_size, batch_size + 1, padded_width + SCRATCH_WIDTH), initially zero. A group's
        last row holds 1 / (n_k + V beta), and the others each token's cumulative weights by lane.
    doc_sums, word_sums: unless they have no rows, they accumulate each draw's probabilities
    topic_weights: (document_count, padded_width) factors on the probabilities, or no rows
    """
    padded_width = len(alpha)
    draws = np.empty(batch_size, np.uint64)
    for group in range(start, stop):
        block = (group + diagonal) % len(block_bounds)
        block_stop = block_bounds[group, block + 1]
        buffer = scratch[group]
        deltas = total_deltas[group]
        for first in range(block_bounds[group, block], block_stop, batch_size):
            slot_count = min(batch_size, block_stop - first)

            # Subtract the batch from the counts.
            for token in range(np.uint64(first), np.uint64(first + slot_count)):
                topic = assignments[token]
                doc_counts[docs[token], topic] -= ONE
                word_counts[words[token], topic] -= ONE
                deltas[topic] -= ONE
            for k in range(0, padded_width, LANES):
                inverse_totals = splat(1) / (load(smoothed_totals, k) + load(deltas, k))
                store(buffer, (batch_size, k), inverse_totals)

            # Compute each token's cumulative weights, and prefetch the next batch's rows.
            for slot in range(slot_count):
                doc = docs[np.uint64(first + slot)]
                word = words[np.uint64(first + slot)]
                next_token = np.uint64(min(first + slot + batch_size, block_stop - 1))
                next_doc = docs[next_token]
                next_word = words[next_token]
                cumulative = splat(0)
                for k in range(0, padded_width, LANES):
                    prefetch(doc_counts, (next_doc, k))
                    prefetch(word_counts, (next_word, k))
                    doc_factor = load(doc_counts, (doc, k)) + load(alpha, k)
                    if len(topic_weights):
                        prefetch(topic_weights, (next_doc, k))
                        doc_factor *= load(topic_weights, (doc, k))
                    word_factor = load(word_counts, (word, k)) + splat(beta)
                    cumulative += doc_factor * word_factor * load(buffer, (batch_size, k))
                    store(buffer, (slot, k), cumulative)
                    if len(word_sums):
                        prefetch(doc_sums, (doc, k))
                        prefetch(word_sums, (word, k))

            # Draw the new topics, and add the batch back.
            draw_categorical(buffer, slot_count, seed, first, draws)
            for token in range(np.uint64(first), np.uint64(first + slot_count)):
                topic = min(draws[token - np.uint64(first)], np.uint64(num_topics - 1))
                assignments[token] = topic
                doc_counts[docs[token], topic] += ONE
                word_counts[words[token], topic] += ONE
                deltas[topic] += ONE
            if len(word_sums):
                for slot in range(slot_count):
                    doc = docs[np.uint64(first + slot)]
                    word = words[np.uint64(first + slot)]
                    _add_probabilities(buffer, slot, doc_sums, doc, word_sums, word)


@inlined
def _add_probabilities(
    buffer: np.ndarray, slot: int, doc_sums: np.ndarray, doc: int, word_sums: np.ndarray, word: int
) -> None:
    """Add the distribution with cumulative weights buffer[slot] to a row of both accumulators."""
    padded_width = word_sums.shape[1]
    scale = splat(ONE / reduce_add(load(buffer, (slot, padded_width - LANES))))
    previous = splat(0)
    for k in range(0, padded_width, LANES):
        cumulative = load(buffer, (slot, k))
        probabilities = (cumulative - previous) * scale
        store(doc_sums, (doc, k), load(doc_sums, (doc, k)) + probabilities)
        store(word_sums, (word, k), load(word_sums, (word, k)) + probabilities)
        previous = cumulative


@kernel
def accumulate_histogram(
    start: int, stop: int, counts: np.ndarray, bins: np.ndarray, overflow: np.ndarray
) -> int:
    """Build the histogram of the nonzeros of counts[start:stop], and return the overflow's length.

    bins: (bin_count, padded_width); bins[n, k] accumulates the rows that have n in column k
    overflow: (capacity, 2), receives (n, k) for each n >= bin_count
    """
    overflow_count = 0
    for row in range(start, stop):
        for first in range(0, counts.shape[1], LANES):
            mask = compare_greater(load(counts, (row, first)), splat(0))
            while mask:
                topic = np.uint64(first + find_lowest_bit(mask))
                mask &= mask - 1
                count = np.uint32(counts[row, topic])
                if count < len(bins):
                    bins[count, topic] += 1
                else:
                    overflow[overflow_count, 0] = count
                    overflow[overflow_count, 1] = topic
                    overflow_count += 1
    return overflow_count
