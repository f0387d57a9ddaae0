"""Results do not depend on batch sizes, disk-backed buffers, or how input is split into files."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import spacy

import ctm_plugin as ctm
from ctm_plugin.text import tokenizer, tokens
from ctm_plugin.text.config import TokenizerConfig
from ctm_plugin.text.normalization import normalize_text
from ctm_plugin.utils import batching, buffers, sparse
from tests import synthetic_data

FRAGMENTS = [
    "don't",
    "U.S.",
    "(e.g.,",
    "well-known",
    "it's",
    "x.org/a?b",
    "3.5km",
    "été",
    "北京",
    "\x01",
    "😀",
    "EE. UU.",
    "Hello",
    "world!",
    '"',
    "...",
]
SEPARATORS = [" ", " ", " ", "  ", "\n", " \n\n ", "\t", "\xa0", " \u2003", "\u3000", "", "\r\n"]
WRITE_FUNCTIONS = {
    "csv": pd.DataFrame.to_csv,
    "jsonl": partial(pd.DataFrame.to_json, orient="records", lines=True),
    "parquet": pd.DataFrame.to_parquet,
}


@pytest.fixture
def small_buffer_limits(monkeypatch):
    monkeypatch.setattr(batching, "MAX_BATCH_ROWS", 7)
    monkeypatch.setattr(buffers, "MAX_IN_MEMORY_BYTES", 100)
    monkeypatch.setattr(tokens, "_BLOCK_TOKENS", 500)
    monkeypatch.setattr(sparse, "_BLOCK_NONZEROS", 300)
    monkeypatch.setattr(tokenizer, "_MAX_CACHE_SIZE", 60)


def make_random_text(rng):
    return "".join(
        rng.choice(SEPARATORS) + rng.choice(FRAGMENTS) + rng.choice(SEPARATORS)
        for _ in range(rng.integers(6))
    )


def assert_corpus_equal(actual, expected):
    assert actual.ids == expected.ids
    assert actual.words == expected.words
    assert list(actual.texts) == list(expected.texts)
    assert (actual.counts != expected.counts).nnz == 0
    pd.testing.assert_frame_equal(actual.metadata, expected.metadata)


def annotate_files(model, pattern):
    return pd.concat(ctm.annotate_batches(model, pattern), ignore_index=True)


@pytest.mark.parametrize("lang", ["en", "es", "fr"])
@pytest.mark.parametrize("seed", range(3))
def test_tokens_match_spacy(lang, seed, small_buffer_limits):
    rng = np.random.default_rng(seed)
    texts = [make_random_text(rng) for _ in range(150)]
    actual = tokenizer.Tokenizer(TokenizerConfig(lang))(texts)
    docs = spacy.blank(lang).pipe(map(normalize_text, texts))
    expected_spellings = [token.text for doc in docs for token in doc]
    assert [actual.spellings[type_index] for type_index in actual.types] == expected_spellings
    assert list(actual.iter_texts()) == texts


@pytest.mark.parametrize("suffix", WRITE_FUNCTIONS)
def test_partitioned_files_match_one_frame(suffix, corpus, lda, small_buffer_limits, tmp_path):
    frame = synthetic_data.make_documents()
    write_frame = WRITE_FUNCTIONS[suffix]
    write_frame(frame[:80], tmp_path / f"0.{suffix}", index=False)
    write_frame(frame[80:], tmp_path / f"1.{suffix}", index=False)
    pattern = tmp_path / f"*.{suffix}"
    prepared = ctm.prepare_corpus(pattern, tmp_path / "corpus")
    assert_corpus_equal(prepared, corpus)
    np.testing.assert_array_equal(ctm.LDA(4).fit(prepared).doc_topics, lda.doc_topics)
    pd.testing.assert_frame_equal(annotate_files(lda, pattern), lda.topics.annotate(corpus))


def test_column_may_first_appear_in_a_later_batch(small_buffer_limits, tmp_path):
    lines = ['{"text": "comet orbit"}'] * 20 + ['{"Text": "comet", "year": 2000}']
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    years = ctm.Corpus.read(tmp_path / "a.jsonl", no_above=1).metadata.year
    assert years.tolist() == [pd.NA] * 20 + [2000]


def test_duplicate_id_is_detected_across_batches(small_buffer_limits, tmp_path):
    rows = "".join(f"{row % 20},comet\n" for row in range(21))
    (tmp_path / "a.csv").write_text("id,text\n" + rows)
    with pytest.raises(ctm.InputError, match=r"line 22: duplicate.*line 2"):
        ctm.Corpus.read(tmp_path / "a.csv")


def test_rows_are_numbered_across_batches_and_files(lda, small_buffer_limits, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("comet\n" * 9 + "zzz\n")
    with pytest.warns(ctm.DataWarning, match=r"2 of 20 .* row 10"):
        assert annotate_files(lda, tmp_path / "*.txt").id.tolist() == list(range(20))
    assert ctm.Corpus.read(tmp_path / "*.txt").ids == list(range(20))


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("[ab].csv", r"b.csv, document 1: duplicate.*a.csv"),
        ("[ac].csv", "c.csv has none"),
        ("*.tsv", "No file matches"),
    ],
)
def test_inconsistent_files_are_rejected(pattern, message, tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1,comet")
    (tmp_path / "b.csv").write_text("id,text\n1,orbit")
    (tmp_path / "c.csv").write_text("text\nlunar")
    with pytest.raises(ctm.InputError, match=message):
        ctm.Corpus.read(tmp_path / pattern)


def test_partitions_are_typed_as_one_file_and_may_be_empty(lda, tmp_path):
    header = "text,section,year\n"
    partitions = ["comet,1,\norbit,2,\n", "", "lunar,2a,2001\ngalaxy,1,2002\n"]
    for number, rows in enumerate(partitions):
        (tmp_path / f"{number}.csv").write_text(header + rows)
    (tmp_path / "combined.tsv").write_text(header + "".join(partitions))
    expected = ctm.Corpus.read(tmp_path / "combined.tsv")
    with pytest.warns(ctm.DataWarning, match=r"1\.csv .* skipped"):
        assert_corpus_equal(ctm.Corpus.read(tmp_path / "*.csv"), expected)
    with pytest.warns(ctm.DataWarning, match="skipped"):
        assert len(annotate_files(lda, tmp_path / "*.csv")) == 4

    (tmp_path / "1.csv").write_text("id,text\n0,comet")
    with pytest.raises(ctm.InputError, match="some have none"):
        annotate_files(lda, tmp_path / "*.csv")


def test_saved_corpus_is_copied_into_a_model(corpus, tmp_path):
    corpus.save(tmp_path / "corpus")
    ctm.LDA(2, iterations=2).fit(ctm.load(tmp_path / "corpus")).save(tmp_path / "model")
    assert_corpus_equal(ctm.load(tmp_path / "model").corpus, corpus)


def test_edited_metadata_is_saved(corpus, tmp_path):
    corpus.save(tmp_path)
    edited = ctm.Corpus.read(tmp_path)
    edited.metadata["extra"] = 1
    edited.save(tmp_path)
    assert ctm.Corpus.read(tmp_path).metadata["extra"].tolist() == [1] * len(corpus)


def test_corpus_and_model_cannot_overwrite_each_other(corpus, lda, tmp_path):
    corpus.save(tmp_path / "corpus")
    lda.save(tmp_path / "model")
    with pytest.raises(ctm.InputError, match="would destroy"):
        lda.save(tmp_path / "corpus")
    with pytest.raises(ctm.InputError, match="would destroy"):
        corpus.save(tmp_path / "model")


def test_saved_corpus_rejects_other_columns_languages_and_filters(lda, tmp_path):
    frame = pd.DataFrame({"key": [7, 3], "other": [1, 2], "body": ["red fox", "red hen"]})
    ctm.Corpus.from_frame(frame, "body", "key").save(tmp_path)
    assert ctm.Corpus.read(tmp_path, "Body", "KEY").ids == [7, 3]
    for name, value in [("text", "other"), ("id", "other"), ("lang", "de")]:
        with pytest.raises(ctm.InputError, match=f"not prepared with the {name} '{value}'"):
            ctm.Corpus.read(tmp_path, **{name: value})
    with pytest.raises(ctm.InputError, match="not prepared with the id"):
        next(ctm.annotate_batches(lda, tmp_path, id="other"))
    with pytest.raises(ctm.InputError, match="not prepared with the id"):
        lda.topics.vectorizer.read_corpus(tmp_path, id="other")
    with pytest.raises(ctm.InputError, match="used unchanged"):
        ctm.Corpus.read(tmp_path, no_below=5)
