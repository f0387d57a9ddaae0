"""Compare the four shared kernels, on one thread, with the machine's peak throughput."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
import typer
from harness import measure_seconds, report_figures
from simulated import make_corpus, make_interactions

from ctm_plugin.context.em.mixture import Mixture
from ctm_plugin.numerics.jit import kernel
from ctm_plugin.numerics.least_squares import LeastSquaresSolver, compute_gram_matrix
from ctm_plugin.numerics.simd import LANES, allocate_padded, load, pad_array, reduce_add, splat
from ctm_plugin.numerics.top_k import select_top_k
from ctm_plugin.topics.lda.gibbs import GibbsSampler
from ctm_plugin.utils.threads import open_blas_pool

NUM_TOPICS = 208  # a multiple of LANES, so no work is spent on padding
SIMULATED_TOPICS = 200
ACCUMULATOR_COUNT = 8
FLOAT_BYTES = 4
CACHED_MEGABYTES = 8


@kernel
def run_multiply_adds(factor: float, step_count: int) -> float:
    """Update ACCUMULATOR_COUNT independent vectors, which saturates the arithmetic units."""
    x = splat(factor)
    a = splat(1)
    b = splat(2)
    c = splat(3)
    d = splat(4)
    e = splat(5)
    f = splat(6)
    g = splat(7)
    h = splat(8)
    for _ in range(step_count):
        a = a * x + x
        b = b * x + x
        c = c * x + x
        d = d * x + x
        e = e * x + x
        f = f * x + x
        g = g * x + x
        h = h * x + x
    return reduce_add(a + b + c + d + e + f + g + h)


@kernel
def sum_repeatedly(values: np.ndarray, pass_count: int) -> float:
    """Read `values` sequentially. Its length is a multiple of 2 * LANES."""
    even_sum = splat(0)
    odd_sum = splat(0)
    for _ in range(pass_count):
        for offset in range(0, len(values), 2 * LANES):
            even_sum = even_sum + load(values, offset)
            odd_sum = odd_sum + load(values, offset + LANES)
    return reduce_add(even_sum + odd_sum)


def measure_best_seconds(function: Callable[..., object], *args: object) -> float:
    """Return the shortest of five calls, after one that compiles."""
    function(*args)
    return min(measure_seconds(function, *args) for _ in range(5))


def report_throughput(name: str, seconds: float, operation_count: int, load_count: int) -> None:
    """Print the rates of floating-point operations and of loaded bytes."""
    rates = {"GFLOPS": operation_count / seconds, "GB/s": FLOAT_BYTES * load_count / seconds}
    report_figures(name, **{unit: rate / 1e9 for unit, rate in rates.items()})


def benchmark_machine(megabytes: int) -> None:
    step_count = 20_000_000
    operation_count = 2 * LANES * ACCUMULATOR_COUNT * step_count
    seconds = measure_best_seconds(run_multiply_adds, 0.5, step_count)
    figures = {"GFLOPS": operation_count / seconds / 1e9}
    for array_megabytes in (CACHED_MEGABYTES, megabytes):
        values = pad_array(np.ones(array_megabytes * 2**20 // FLOAT_BYTES, np.float32))
        pass_count = megabytes // array_megabytes
        seconds = measure_best_seconds(sum_repeatedly, values, pass_count)
        figures[f"GB/s from {array_megabytes} MB"] = values.nbytes * pass_count / seconds / 1e9
    report_figures("peak", **figures)


def benchmark_kernels(document_count: int) -> None:
    rng = np.random.default_rng(0)
    word_count = document_count // 2
    user_count = document_count * 2 // 5
    counts = make_corpus(document_count, 100, word_count, SIMULATED_TOPICS).counts
    word_topics = pad_array(rng.random((word_count, NUM_TOPICS)))
    doc_topics = pad_array(rng.random((document_count, NUM_TOPICS)))
    with open_blas_pool(1) as threads:
        sampler = GibbsSampler(counts, NUM_TOPICS, 0, threads)
        seconds = measure_best_seconds(sampler.run_sweep)
        # For each token and topic: two additions, a product and a multiply-add, on two loads.
        element_count = sampler.token_count * NUM_TOPICS
        report_throughput("Gibbs draw", seconds, 5 * element_count, 2 * element_count)

        mixture = Mixture(counts, np.zeros(word_count), None, threads)
        seconds = measure_best_seconds(mixture.run_e_step, word_topics, doc_topics)
        element_count = counts.nnz * NUM_TOPICS
        report_throughput("EM pass", seconds, 4 * element_count, element_count)

        sample_count = document_count * 15 // 2
        interactions = make_interactions(user_count, document_count, sample_count, SIMULATED_TOPICS)
        user_factors = allocate_padded(user_count, NUM_TOPICS)
        gram_matrix = 0.01 * compute_gram_matrix(doc_topics, threads)
        solver = LeastSquaresSolver(doc_topics, gram_matrix, 10, 1, threads)
        # A tolerance of 0.9 stops after one step, which is three passes over two matrices.
        seconds = measure_best_seconds(
            solver.solve_rows, interactions, threads, None, 0.9, user_factors
        )
        element_count = interactions.nnz * NUM_TOPICS
        report_throughput("least squares", seconds, 6 * element_count, 2 * element_count)

    scores = rng.random((100, document_count * 5 // 4), np.float32)
    seconds = measure_best_seconds(select_top_k, scores, 10)
    report_throughput("top-k", seconds, scores.size, scores.size)


def main(
    document_count: Annotated[int, typer.Option(min=SIMULATED_TOPICS)] = 20_000,
    megabytes: Annotated[
        int, typer.Option(min=CACHED_MEGABYTES, help="The array that measures memory bandwidth.")
    ] = 1024,
) -> None:
    benchmark_machine(megabytes)
    benchmark_kernels(document_count)


if __name__ == "__main__":
    typer.run(main)
