"""Tiny synthetic data sets, in the layout that docs/datasets.md describes."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
from loaders import DOCUMENTS_FILE, EMBEDDINGS_FILE, INTERACTIONS_FILE
from simulated import make_documents, make_interactions
from splits import DAY_SECONDS

import ctm_plugin as ctm

DOCUMENT_COUNT = 200
USER_COUNT = 60
NUM_TOPICS = 4
LOG_DAYS = 400
START_TIME = 1_600_000_000

GERMAN_STOP_WORDS = {" the ": " der ", " of ": " von ", " and ": " und ", " not ": " nicht "}

COUNT_DATA_SETS = ["20newsgroups", "citeulike-t", "cora", "poliblog"]
TEXT_DATA_SETS = [
    "acl-abstracts",
    "bitcoin-issues",
    "citeulike-a-abstracts",
    "ifdb",
    "movielens-plots",
    "product-reviews",
    "sotu",
    "un-debates",
    "un-debates-large",
    "wikispeedia",
]
LOG_COLUMNS = {
    "bitcoin-issues": ["user", "item", "time", "event"],
    "citeulike-a-abstracts": ["user", "item"],
    "citeulike-t": ["user", "item"],
    "ifdb": ["user", "item", "time", "event"],
    "movielens-plots": ["user", "item", "rating"],
}


def make_annotated_documents() -> pd.DataFrame:
    """Return documents with every field that a benchmark reads."""
    documents = make_documents(DOCUMENT_COUNT, 40, NUM_TOPICS, word_count=300)
    indices = np.arange(DOCUMENT_COUNT)
    is_positive = indices % 3 > 0
    opening_lines = np.where(is_positive, "The product is superb.\n", "The product is awful.\n")
    return documents.assign(
        id=indices,
        title=documents.text.str.split().str[0],
        text=opening_lines + documents.text,
        authors=documents.authors.str.split(";"),
        category=indices % NUM_TOPICS,
        country=documents.party,
        rating=documents.party,
        published=START_TIME + indices * DAY_SECONDS,
        opinions=[[{"sentence": 0, "score": 2 if positive else -2}] for positive in is_positive],
    )


def make_log(rng: np.random.Generator) -> pd.DataFrame:
    """Return interactions with every column that a benchmark reads."""
    users, items = make_interactions(USER_COUNT, DOCUMENT_COUNT, 1500, NUM_TOPICS).nonzero()
    return pd.DataFrame(
        {
            "user": users,
            "item": items,
            "rating": rng.choice([2, 4, 5, 5], len(users)),
            "time": START_TIME + rng.integers(LOG_DAYS * DAY_SECONDS, size=len(users)),
            "event": rng.choice(["open", "comment", "comment"], len(users)),
        }
    )


def write_counts(directory: Path, corpus: ctm.Corpus) -> None:
    """Write the LDA-C file and the vocabulary of `corpus`."""
    (directory / "vocab.txt").write_text("\n".join(corpus.words) + "\n", "utf-8")
    with gzip.open(directory / "corpus.ldac.gz", "wt") as file:
        for document in corpus:
            print(len(document), *(f"{index}:{count}" for index, count in document), file=file)


def write_data_sets(data: Path) -> None:
    """Write every data set that a benchmark reads to a new subdirectory of `data`."""
    rng = np.random.default_rng(0)
    for name in [*COUNT_DATA_SETS, *TEXT_DATA_SETS, "bundestag-de", "enron-events"]:
        (data / name).mkdir(parents=True)

    documents = make_annotated_documents()
    corpus = ctm.Corpus.from_texts(documents.text)
    for name in TEXT_DATA_SETS:
        documents.to_json(data / name / DOCUMENTS_FILE, orient="records", lines=True)
    # With English stop words, reading the text as German would fail the language check.
    german_text = documents.text.replace(GERMAN_STOP_WORDS, regex=True)
    german_path = data / "bundestag-de" / DOCUMENTS_FILE
    documents.assign(text=german_text).to_json(german_path, orient="records", lines=True)
    metadata = documents.drop(columns="text")
    for name in COUNT_DATA_SETS:
        metadata.to_json(data / name / DOCUMENTS_FILE, orient="records", lines=True)
        write_counts(data / name, corpus)
    (data / "product-reviews" / "positive-words.txt").write_text("superb\n")
    (data / "product-reviews" / "negative-words.txt").write_text("awful\n")

    log = make_log(rng)
    for name, columns in LOG_COLUMNS.items():
        log[columns].to_csv(data / name / INTERACTIONS_FILE, index=False)
    train_log = log[["user", "item"]].groupby("user").head(10)
    train_log.to_csv(data / "citeulike-t" / "train-p10.csv.gz", index=False)

    embeddings = corpus.counts @ rng.standard_normal((len(corpus.words), 16))
    np.save(data / "citeulike-a-abstracts" / EMBEDDINGS_FILE, embeddings)

    link_matrix = make_interactions(DOCUMENT_COUNT, DOCUMENT_COUNT, 800, NUM_TOPICS, power=1)
    sources, targets = link_matrix.nonzero()
    links = pd.DataFrame({"source": sources, "target": targets}).query("source != target")
    for name in ("citeulike-t", "cora", "wikispeedia"):
        links.to_csv(data / name / "links.csv.gz", index=False)

    events = (links % 12).assign(time=pd.date_range("2001-01-01", periods=len(links), freq="h"))
    events.to_csv(data / "enron-events" / "events.csv.gz", index=False)
