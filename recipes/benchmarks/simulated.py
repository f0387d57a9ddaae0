"""Synthetic documents of any size, with interactions and links that follow their topics."""

import numpy as np
import pandas as pd
from scipy import sparse

import ctm_plugin as ctm

# What follows a word, repeated in proportion to its probability.
SEPARATORS = [
    *[" "] * 24,
    *[" the "] * 8,
    *[" of "] * 4,
    *[" and ", " not ", ", ", ", ", ". ", ". ", ". ", ".\n\n"],
]


def _sample_skewed(rng: np.random.Generator, limit: int, count: int, power: float) -> np.ndarray:
    """Return `count` integers in [0, limit). A `power` above 1 favors the small ones."""
    return (limit * rng.random(count) ** power).astype(np.int64)


def sample_word_indices(
    document_count: int, document_length: int, word_count: int, num_topics: int
) -> np.ndarray:
    """Return (document_count, document_length) indices. Row d's main topic is d % num_topics."""
    rng = np.random.default_rng(0)
    shape = (document_count, document_length)
    token_count = document_count * document_length
    main_topics = np.arange(document_count) % num_topics
    minor_topics = rng.integers(num_topics, size=(document_count, 2))
    document_topics = np.column_stack([main_topics, minor_topics])
    topic_positions = _sample_skewed(rng, 3, token_count, 2).reshape(shape)
    token_topics = np.take_along_axis(document_topics, topic_positions, 1)
    word_indices = np.tile(np.arange(word_count, dtype=np.int32), (num_topics, 1))
    words_by_rank = rng.permuted(word_indices, axis=1)
    word_ranks = _sample_skewed(rng, word_count, token_count, 8).reshape(shape)
    return words_by_rank[token_topics, word_ranks]


def make_corpus(
    document_count: int, document_length: int, word_count: int, num_topics: int
) -> ctm.Corpus:
    """Return a corpus of counts, without text."""
    indices = sample_word_indices(document_count, document_length, word_count, num_topics).ravel()
    indptr = np.arange(document_count + 1) * document_length
    ones = np.ones(len(indices), np.int32)
    counts = sparse.csr_array((ones, indices, indptr), (document_count, word_count))
    return ctm.Corpus.from_counts(counts, [f"w{index}" for index in range(word_count)])


def make_interactions(
    row_count: int, document_count: int, sample_count: int, num_topics: int, power: float = 2
) -> sparse.csr_array:
    """Return a binary matrix of up to `sample_count` interactions or links.

    Row r favors the documents of topic r % num_topics. `power` skews the rows' activity.
    """
    rng = np.random.default_rng(1)
    rows = _sample_skewed(rng, row_count, sample_count, power)
    is_main_topic = rng.random(sample_count) < 0.7
    minor_topics = rows * 7 + rng.integers(4, size=sample_count)
    topics = np.where(is_main_topic, rows, minor_topics) % num_topics
    ranks = _sample_skewed(rng, document_count // num_topics, sample_count, 2)
    columns = ranks * num_topics + topics
    counts = sparse.csr_array((np.ones(sample_count), (rows, columns)), (row_count, document_count))
    return (counts > 0).astype(np.float32)


def make_documents(
    document_count: int, document_length: int, num_topics: int, word_count: int = 20_000
) -> pd.DataFrame:
    """Return texts of random words, with stop words, sentences, paragraphs and metadata."""
    rng = np.random.default_rng(2)
    letters = rng.choice(list("aeioubdgklmnprstv"), (word_count, 7))
    vocabulary = np.array(["".join(word_letters) for word_letters in letters], object)
    words = vocabulary[sample_word_indices(document_count, document_length, word_count, num_topics)]
    tokens = words + rng.choice(np.array(SEPARATORS, object), words.shape)
    indices = np.arange(document_count)
    parties = rng.choice(["left", "right", "center"], document_count)
    author_count = max(document_count // 4, 8)
    coauthors = rng.integers(author_count, size=document_count)
    return pd.DataFrame(
        {
            "id": [f"d{index}" for index in indices],
            "text": ["".join(document_tokens) for document_tokens in tokens.tolist()],
            "year": 2000 + 20 * indices // document_count,
            "party": parties,
            "authors": [f"a{index % author_count};a{coauthors[index]}" for index in indices],
        }
    )
