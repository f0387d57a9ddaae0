"""The draw from a discrete distribution that every Gibbs sampler shares."""

import numpy as np

from ctm_plugin.numerics.jit import inlined
from ctm_plugin.numerics.simd import (
    LANES,
    compare_greater,
    find_lowest_bit,
    load,
    prefix_sum,
    splat,
    store,
)

SCRATCH_WIDTH = 2 * LANES


@inlined
def draw_uniform(seed: int, position: int | np.int64) -> np.float32:
    """Return a number in [0, 1) that depends on its arguments alone (SplitMix64's mixing).

    It is stateless, so a token gets the same number on any thread, and after a restart.
    """
    bits = np.uint64(seed) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.float32(np.int32(bits >> np.uint64(40))) * np.float32(2.0**-24)


@inlined
def draw_categorical(
    sums: np.ndarray, slot_count: int, seed: int, first_position: int, samples: np.ndarray
) -> None:
    """Set each of samples[:slot_count] to an index drawn in proportion to that slot's weights.

    sums: (slots, width + SCRATCH_WIDTH). sums[slot, k] is the weight of k plus those of k - LANES,
        k - 2 LANES and so on. The margin is scratch space, which must initially be zero.
    samples: (slots,) uint64. Rounding can, very rarely, select an index of zero weight, so callers
        check for padding.

    A slot's random number is draw_uniform(seed, first_position + slot). It selects a lane, and then
    a row of that lane by binary search. Each stage runs over all slots before the next begins,
    which keeps the processor's pipeline full.
    """
    width = np.uint64(sums.shape[1] - SCRATCH_WIDTH)
    slots = np.uint64(slot_count)
    lanes = np.uint64(LANES)
    one = np.uint64(1)  # A literal 1 is signed, and would promote the indices to another type.
    for slot in range(slots):
        store(sums, (slot, width + lanes), prefix_sum(load(sums, (slot, width - lanes))))
    for slot in range(slots):
        uniform = draw_uniform(seed, first_position + np.int64(slot))
        sums[slot, width] = uniform * sums[slot, width + lanes + lanes - one]
    for slot in range(slots):
        target = sums[slot, width]
        lane_mask = compare_greater(load(sums, (slot, width + lanes)), splat(target))
        lane = np.uint64(find_lowest_bit(lane_mask | 1 << (LANES - 1)))
        sums[slot, width] = target - sums[slot, width + lanes + lane - one]
        samples[slot] = lane
    row_count = width // lanes
    while row_count > one:
        half = row_count >> one
        for slot in range(slots):
            # The sign bit, and not a comparison, which LLVM turns into an unpredictable branch.
            excess = sums[slot, width] - sums[slot, samples[slot] + (half - one) * lanes]
            samples[slot] += half * lanes & ~np.uint64(np.float32(excess).view(np.int32) >> 31)
        row_count -= half
