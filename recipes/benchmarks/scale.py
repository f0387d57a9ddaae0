"""Time large jobs on one machine and on a local cluster."""

import gzip
import json
import pickle
from pathlib import Path
from typing import Annotated
from unittest import mock

import numpy as np
import typer
from harness import (
    THREAD_COUNT,
    DataDirectory,
    measure_command,
    measure_seconds,
    report_figures,
    report_speedup,
    run_in_subprocess,
)
from loaders import DOCUMENTS_FILE
from metrics import compute_perplexity
from scipy import sparse
from simulated import make_corpus, make_interactions
from splits import split_documents

import ctm_plugin as ctm
from ctm_plugin.parallel.executor import Executor
from ctm_plugin.recommend.ctr.factors import Factors
from ctm_plugin.recommend.ctr.tuning import PAPER_MODEL_PENALTIES
from ctm_plugin.topics.lda.distributed import DistributedGibbsSampler
from ctm_plugin.topics.lda.estimation import find_clusters
from ctm_plugin.topics.lda.gibbs import GibbsSampler
from ctm_plugin.training.execution import run_fit

# The peers and Dask are imported where they are used: `run_in_subprocess` imports this module
# again, and they would count toward its peak memory.

NUM_TOPICS = 200
DOCUMENT_LENGTH = 100
WORD_COUNT = 10_000
ALS_ITERATIONS = 10
LINK_TOPICS = 50
PARTITION_COUNT = 8

WorkDirectory = Annotated[Path, typer.Argument(help="Prepared inputs, which later runs reuse.")]

app = typer.Typer(help=__doc__, pretty_exceptions_enable=False)


def get_debates_path(data: Path) -> Path:
    return data / "un-debates-large" / DOCUMENTS_FILE


def report_command(title: str, *arguments: object) -> float:
    """Report the duration and the peak memory of a `ctm` process, and return the duration."""
    seconds, peak_gb = run_in_subprocess(measure_command, *arguments)
    report_figures(title, seconds=seconds, peak_gb=peak_gb)
    return seconds


def prepare_debates(data: Path, work_directory: Path, copy_count: int = 1) -> Path:
    """Return the path of a corpus of `copy_count` copies of the debates, creating it if needed."""
    corpus_path = work_directory / f"debates-{copy_count}"
    if corpus_path.exists():
        return corpus_path
    work_directory.mkdir(parents=True, exist_ok=True)
    with gzip.open(get_debates_path(data), "rt", encoding="utf-8") as file:
        records = [json.loads(line) for line in file]
    part_paths = [work_directory / f"part-{index}.jsonl" for index in range(copy_count)]
    for index, path in enumerate(part_paths):
        copies = (record | {"id": f"{record['id']}/{index}"} for record in records)
        path.write_text("".join(json.dumps(record) + "\n" for record in copies))
    # Scaling --no-below gives every corpus the same vocabulary.
    arguments = ["corpus", *part_paths, corpus_path, "--no-below", 5 * copy_count]
    report_command(f"ctm corpus, {copy_count}x", *arguments)
    for path in part_paths:
        path.unlink()
    return corpus_path


def build_gensim_dictionary(path: Path) -> None:
    from gensim.corpora import Dictionary
    from gensim.utils import simple_preprocess

    with gzip.open(path, "rt", encoding="utf-8") as file:
        Dictionary([simple_preprocess(json.loads(line)["text"]) for line in file])


@app.command("raw")
def benchmark_raw_text(
    data: DataDirectory,
    work_directory: WorkDirectory,
    peer: bool = True,
    num_topics: int = NUM_TOPICS,
) -> None:
    """Train a labeled LDA from the raw file, and annotate the file with it."""
    corpus = ctm.load(prepare_debates(data, work_directory))
    documents_path = get_debates_path(data)
    model_path = work_directory / "lda"
    train_seconds = report_command(
        "ctm train lda", "train", "lda", documents_path, model_path, "--num-topics", num_topics
    )
    report_command("ctm annotate", "annotate", model_path, documents_path, "--format", "csv")
    split = split_documents(corpus)
    topic_words = ctm.LDA(num_topics).fit(split.train).get_topics()
    report_figures("ctm.LDA, training split", perplexity=compute_perplexity(topic_words, split))
    if peer:
        from peers import fit_tomotopy

        preprocessing_seconds = measure_seconds(build_gensim_dictionary, documents_path)
        sampling_seconds, topic_words = fit_tomotopy(split.train, num_topics)
        report_figures(
            "gensim's preprocessing, and tomotopy on the training split",
            preprocessing=preprocessing_seconds,
            sampling=sampling_seconds,
            perplexity=compute_perplexity(topic_words, split),
            speedup=(preprocessing_seconds + sampling_seconds) / train_seconds,
        )


def measure_sweep(corpus_path: Path, num_topics: int) -> float:
    """Return the median duration of a Gibbs sweep over a saved corpus."""

    def run_sweeps(executor: Executor) -> float:
        corpus = ctm.load(corpus_path)
        clusters = find_clusters(corpus, num_topics, 0, THREAD_COUNT)
        sampler = GibbsSampler(corpus.counts, num_topics, 0, executor.threads, clusters)
        return measure_seconds(sampler.run_sweep, repeats=7)

    return run_fit(run_sweeps, THREAD_COUNT)


@app.command("tenfold")
def benchmark_tenfold(
    data: DataDirectory, work_directory: WorkDirectory, num_topics: int = NUM_TOPICS
) -> None:
    """Time a sweep, and a pass of method="gensim", over ten copies of the debates."""
    single_path = prepare_debates(data, work_directory)
    tenfold_path = prepare_debates(data, work_directory, 10)
    single_seconds, _ = run_in_subprocess(measure_sweep, single_path, num_topics)
    tenfold_seconds, peak_gb = run_in_subprocess(measure_sweep, tenfold_path, num_topics)
    report_figures(
        "one sweep",
        single=single_seconds,
        tenfold=tenfold_seconds,
        ratio=tenfold_seconds / single_seconds,
        peak_gb=peak_gb,
    )
    arguments = ["train", "lda", tenfold_path, work_directory / "online"]
    options = ["--num-topics", num_topics, "--method", "gensim", "--iterations", 1]
    report_command("one gensim pass, labeled and saved", *arguments, *options)


def save_inputs(directory: Path, corpus: ctm.Corpus, matrix: sparse.csr_array) -> None:
    """Save the arguments of a fit for `measure_fit`."""
    directory.mkdir(parents=True, exist_ok=True)
    corpus.save(directory / "corpus")
    sparse.save_npz(directory / "matrix.npz", matrix, compressed=False)


def measure_fit(model: ctm.CTR | ctm.RTM | ctm.LinkOffsets, directory: Path) -> float:
    """Return the duration of a fit to the inputs that `save_inputs` wrote."""
    corpus = ctm.load(directory / "corpus")
    matrix = sparse.load_npz(directory / "matrix.npz")
    return measure_seconds(model.fit, corpus, matrix)


@app.command("ctr")
def benchmark_ctr(
    work_directory: WorkDirectory,
    user_count: int = 80_000,
    document_count: int = 261_000,
    sample_count: Annotated[int, typer.Option(help="Interactions, with duplicates.")] = 5_800_000,
    num_topics: int = NUM_TOPICS,
) -> None:
    """Fit CTR to simulated data, by default of the size of Mendeley's."""
    from peers import fit_als

    corpus = make_corpus(document_count, DOCUMENT_LENGTH, WORD_COUNT, num_topics)
    interactions = make_interactions(user_count, document_count, sample_count, num_topics)
    save_inputs(work_directory / "ctr", corpus, interactions)
    seconds, peak_gb = run_in_subprocess(measure_fit, ctm.CTR(num_topics), work_directory / "ctr")
    report_figures("default fit", interactions=interactions.nnz, seconds=seconds, peak_gb=peak_gb)
    doc_topics = ctm.LDA(num_topics, iterations=20).fit(corpus).doc_topics

    def run_iterations(executor: Executor) -> None:
        factors = Factors(interactions, doc_topics, None, PAPER_MODEL_PENALTIES, executor)
        for _ in range(ALS_ITERATIONS):
            factors.run_iteration()
            factors.compute_objective()

    seconds = measure_seconds(run_fit, run_iterations, THREAD_COUNT)
    peer_seconds = measure_seconds(fit_als, interactions, num_topics, iterations=ALS_ITERATIONS)
    report_speedup(
        "one iteration", "implicit", peer_seconds / ALS_ITERATIONS, seconds / ALS_ITERATIONS
    )


@app.command("links")
def benchmark_links(
    work_directory: WorkDirectory,
    document_count: Annotated[int, typer.Option(min=10 * LINK_TOPICS)] = 200_000,
) -> None:
    """Fit RTM and LinkOffsets to simulated documents with ten links each, at two sizes."""
    directory = work_directory / "links"
    for node_count in (document_count // 10, document_count):
        corpus = make_corpus(node_count, DOCUMENT_LENGTH, WORD_COUNT, LINK_TOPICS)
        links = make_interactions(node_count, node_count, 10 * node_count, LINK_TOPICS, power=1)
        save_inputs(directory, corpus, links)
        for model_class in (ctm.RTM, ctm.LinkOffsets):
            seconds, peak_gb = run_in_subprocess(measure_fit, model_class(), directory)
            title = f"{model_class.__name__}, {node_count:,} documents"
            report_figures(title, seconds=seconds, peak_gb=peak_gb)


def compare_partitions(corpus: ctm.Corpus, num_topics: int, cluster: ctm.Cluster) -> None:
    """Report the perplexity with and without partitions, and the median cost of merging them."""
    merge_reports = DistributedGibbsSampler._merge_deltas
    measurements = []

    def measure_merge(sampler: DistributedGibbsSampler, reports: list[object]) -> None:
        seconds = measure_seconds(merge_reports, sampler, reports)
        upload_bytes = len(pickle.dumps(reports[0], protocol=5))
        download_bytes = len(pickle.dumps(sampler._merged_delta, protocol=5))
        measurements.append((upload_bytes, download_bytes, seconds))

    split = split_documents(corpus)
    local_model = ctm.LDA(num_topics).fit(split.train)
    with mock.patch.object(DistributedGibbsSampler, "_merge_deltas", measure_merge):
        partitioned_model = ctm.LDA(num_topics).fit(split.train, client=cluster)
    local = compute_perplexity(local_model.get_topics(), split)
    partitioned = compute_perplexity(partitioned_model.get_topics(), split)
    report_figures("perplexity", local=local, partitioned=partitioned, ratio=partitioned / local)
    upload_bytes, download_bytes, merge_seconds = np.median(measurements, axis=0)
    report_figures(
        f"one sweep of {PARTITION_COUNT} partitions",
        upload_mb_each=upload_bytes / 1e6,
        download_mb_each=download_bytes / 1e6,
        merge_seconds=merge_seconds,
        words=len(corpus.words),
        tokens=corpus.counts.sum(),
    )


@app.command("cluster")
def benchmark_cluster(
    data: DataDirectory, work_directory: WorkDirectory, num_topics: int = NUM_TOPICS
) -> None:
    """Compare two one-thread workers with two threads, and eight partitions with one."""
    from distributed import Client

    corpus = ctm.load(prepare_debates(data, work_directory))
    local_model = ctm.LDA(num_topics, workers=THREAD_COUNT)
    cluster_model = ctm.LDA(num_topics, workers=THREAD_COUNT)
    with Client(
        n_workers=THREAD_COUNT, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        # Load the workers' modules and kernels before timing them.
        ctm.LDA(min(num_topics, 30), iterations=2).fit(corpus, client=client)
        local_seconds = measure_seconds(local_model.fit, corpus)
        cluster_seconds = measure_seconds(cluster_model.fit, corpus, client=client)
        report_figures(
            "LDA",
            local=local_seconds,
            cluster=cluster_seconds,
            slowdown=cluster_seconds / local_seconds,
            local_sweeps=local_model.trace.iteration.max(),
            cluster_sweeps=cluster_model.trace.iteration.max(),
        )
        compare_partitions(corpus, num_topics, ctm.Cluster(client, PARTITION_COUNT))


if __name__ == "__main__":
    app()
