"""The simulated inputs of everything.py."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import spacy
from simulated import make_documents, make_interactions

import ctm_plugin as ctm

# A value for each name that a parameter of a public function can have.
type Arguments = dict[str, Any]

MAX_SIMULATED_TOPICS = 50


class Shape(NamedTuple):
    """The size of an input. `history_length` counts the extra reads of the queried user."""

    document_count: int
    document_length: int
    num_topics: int
    history_length: int = 10


SHAPES = {
    "small": Shape(200, 60, 5),
    "usual": Shape(2000, 60, 30),
    "tenfold": Shape(20_000, 60, 30, 10_000),
    "tweets": Shape(20_000, 6, 30),
    "books": Shape(20, 60_000, 5),
    "wide": Shape(3000, 60, 1000),
}


def make_reads(
    document_ids: np.ndarray, num_topics: int, history_length: int, rng: np.random.Generator
) -> pd.DataFrame:
    document_count = len(document_ids)
    user_count = max(document_count // 2, 30)
    sample_count = max(10 * document_count, 300)
    users, items = make_interactions(user_count, document_count, sample_count, num_topics).nonzero()
    history = rng.choice(document_count, history_length, replace=False)
    users = np.append(users, np.ones_like(history))
    items = np.append(items, history)
    return pd.DataFrame(
        {
            "user": np.char.add("u", users.astype(str)),
            "item": document_ids[items],
            "rating": rng.choice([2, 4, 5, 5], len(users)),
        }
    )


def make_links(document_ids: np.ndarray, num_topics: int) -> pd.DataFrame:
    node_count = len(document_ids)
    links = make_interactions(node_count, node_count, 5 * node_count, num_topics, power=1)
    sources, targets = links.nonzero()
    return pd.DataFrame({"source": document_ids[sources], "target": document_ids[targets]})


def make_events(document_count: int, rng: np.random.Generator) -> pd.DataFrame:
    event_count = 5 * document_count
    actor_count = int(document_count**0.5) + 5
    sources, targets = rng.integers(actor_count, size=(2, event_count))
    times = np.arange(event_count) % 50
    return pd.DataFrame({"source": sources, "target": targets // 2, "time": times})


def write_inputs(shape: Shape) -> Arguments:
    """Write the input files to the current directory, and return the arguments of every job."""
    simulated_topics = min(shape.num_topics, MAX_SIMULATED_TOPICS)
    rng = np.random.default_rng(0)
    frame = make_documents(shape.document_count, shape.document_length, simulated_topics)
    document_ids = frame.id.to_numpy()
    tables = {
        "docs.csv": frame,
        "new.csv": frame[: shape.document_count // 10].drop(columns="id"),
        "reads.csv": make_reads(document_ids, simulated_topics, shape.history_length, rng),
        "links.csv": make_links(document_ids, simulated_topics),
        "events.csv": make_events(shape.document_count, rng),
    }
    edits = frame[: shape.document_count // 10]
    tables["edits.csv"] = edits.assign(text=edits.text.to_numpy()[::-1])
    tables["removed.csv"] = tables["reads.csv"][::10]
    for file_name, table in tables.items():
        table.to_csv(file_name, index=False)
    corpus = ctm.Corpus.read("docs.csv")
    Path("positive.txt").write_text("\n".join(corpus.words[::50]))
    Path("negative.txt").write_text("\n".join(corpus.words[1::50]))
    texts = frame.text.tolist()
    return {
        "author": "a1",
        "bins": 5,
        "bow": corpus,
        "by": "year",
        "context": "year",
        "corpus": corpus,
        "dictionary": corpus.dictionary,
        "docs": list(spacy.blank("en").tokenizer.pipe(texts)),
        "documents": texts,
        "events": "events.csv",
        "folder": "prepared",
        "folds": 1,
        "frame": frame,
        "id": "d1",
        "item": "d1",
        "items": ["d2", "d3"],
        "links": "links.csv",
        "matrix": corpus.counts,
        "name": "mine",
        "negative": "negative.txt",
        "num_topics": shape.num_topics,
        "order": np.arange(shape.num_topics)[::-1],
        "other": ctm.Corpus.from_texts(texts[:10]),
        "path": "docs.csv",
        "place": "party",
        "positive": "positive.txt",
        "query": corpus.words[0],
        "random_state": 1,
        "reads": "reads.csv",
        "rows": slice(0, None, 2),
        "seeds": 1,
        "source": 1,
        "suggested": ["d4", "d5"],
        "targets": ["d1"],
        "text": texts[0],
        "texts": texts,
        "time": "year",
        "topic": 0,
        "user": "u1",
        "users": ["u1"],
        "words": corpus.words,
    }
