"""Time the explorer's pages and API, on un-debates-large with simulated users."""

import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from harness import CTM_COMMAND, DataDirectory, measure_seconds, report_figures
from loaders import load_corpus

import ctm_plugin as ctm

HOST = "127.0.0.1"
CLIENT_COUNT = 32
HISTORY_LENGTH = 20
LONG_HISTORY_LENGTH = 10_000


def train_model(data: Path, num_topics: int, user_count: int) -> ctm.CTR:
    """Fit CTR to users who each read one country's passages. User 0 has a long, random history."""
    corpus = load_corpus(data / "un-debates-large")
    rng = np.random.default_rng(0)
    country_indices = list(corpus.metadata.groupby("country").indices.values())
    histories = [rng.choice(len(corpus), LONG_HISTORY_LENGTH)]
    for user in range(1, user_count):
        histories.append(rng.choice(country_indices[user % len(country_indices)], HISTORY_LENGTH))
    reads = [
        (user, corpus.ids[index]) for user, history in enumerate(histories) for index in history
    ]
    lda = ctm.LDA(num_topics, iterations=30).fit(corpus)
    return ctm.CTR(topics=lda).fit(corpus, reads)


@contextmanager
def start_server(model_path: Path) -> Iterator[int]:
    """Run `ctm explore` on a free port, and yield the port."""
    command = [*CTM_COMMAND, "explore", model_path, "--host", HOST, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            output = ""
            while not (match := re.search(rf"{re.escape(HOST)}:(\d+)/", output)):
                if not (line := server.stderr.readline()):
                    raise RuntimeError(f"ctm explore exited before it printed a URL:\n{output}")
                output += line
            yield int(match[1])
        finally:
            server.terminate()


def fetch_path(connection: HTTPConnection, path: str) -> None:
    """Send a GET request and read the response. Raise RuntimeError unless its status is 200."""
    connection.request("GET", path)
    response = connection.getresponse()
    response.read()
    if response.status != HTTPStatus.OK:
        raise RuntimeError(f"GET {path} returned status {response.status}.")


def benchmark_pages(connection: HTTPConnection, model: ctm.CTR, users: range) -> None:
    document_ids = model.corpus.ids[::9000]
    queries = ["", "peace", "the+united", "zzz", "e"]
    page_paths = {
        "topics": ["/", "/?page=2"] * 5,
        "topic": [f"/topics/{topic}" for topic in range(0, model.num_topics, 8)],
        "search": [f"/documents?q={query}" for query in queries],
        "document": [f"/document?id={document_id}" for document_id in document_ids],
        "users": ["/readers"] * 5,
        "user": [f"/reader?id={user}" for user in users[:24]],
        "user with a long history": ["/reader?id=0"] * 5,
        "try it": [f"/try?item={item}&q=peace&text=nuclear+disarmament" for item in document_ids],
    }
    for name, paths in page_paths.items():
        milliseconds = [1000 * measure_seconds(fetch_path, connection, path) for path in paths]
        report_figures(f"{name}, ms", median=statistics.median(milliseconds), max=max(milliseconds))


def count_requests(port: int, users: range, duration: float) -> int:
    """Return how many recommendations CLIENT_COUNT concurrent clients get in `duration` seconds."""

    def run_client(client_index: int) -> int:
        deadline = time.monotonic() + duration
        request_count = 0
        with closing(HTTPConnection(HOST, port)) as connection:
            while time.monotonic() < deadline:
                user = users[(client_index + CLIENT_COUNT * request_count) % len(users)]
                fetch_path(connection, f"/api/recommend?user={user}")
                request_count += 1
        return request_count

    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        return sum(pool.map(run_client, range(CLIENT_COUNT)))


def benchmark_api(port: int, model: ctm.CTR, users: range, duration: float) -> None:
    sampled_users = users[:499]
    library_ms = 1000 * statistics.median(
        measure_seconds(model.recommend, user) for user in sampled_users
    )
    with closing(HTTPConnection(HOST, port)) as connection:
        http_ms = 1000 * statistics.median(
            measure_seconds(fetch_path, connection, f"/api/recommend?user={user}")
            for user in sampled_users
        )
    report_figures(
        "one recommendation, ms", library=library_ms, http=http_ms, overhead=http_ms - library_ms
    )
    request_count = count_requests(port, users, duration)
    request_ms = 1000 * duration / request_count
    report_figures(
        f"{CLIENT_COUNT} clients",
        responses=request_count,
        ms_each=request_ms,
        overhead=request_ms - library_ms,
    )


def main(
    data: DataDirectory,
    model: Annotated[Path | None, typer.Option(help="Save the model here, or reuse it.")] = None,
    num_topics: int = 200,
    user_count: int = 5000,
    duration: Annotated[float, typer.Option(help="Seconds of concurrent requests.")] = 60,
) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        model_path = model or Path(temporary_directory, "model")
        if not model_path.exists():
            train_model(data, num_topics, user_count).save(model_path)
        start_time = time.monotonic()
        with start_server(model_path) as port:
            report_figures("startup", seconds=time.monotonic() - start_time)
            recommender = ctm.load(model_path)
            users = range(1, len(recommender.users))
            with closing(HTTPConnection(HOST, port)) as connection:
                benchmark_pages(connection, recommender, users)
            benchmark_api(port, recommender, users, duration)


if __name__ == "__main__":
    typer.run(main)
