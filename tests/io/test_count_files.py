import numpy as np
import pytest
from gensim import corpora

import ctm_plugin as ctm


def format_ldac_line(counts):
    pairs = [f"{word_id}:{counts[word_id]}" for word_id in np.flatnonzero(counts)]
    return " ".join([str(len(pairs)), *pairs]) + "\n"


@pytest.mark.parametrize(
    ("corpus_class", "name"),
    [(corpora.MmCorpus, "c.mm"), (corpora.UciCorpus, "c.uci"), (corpora.BleiCorpus, "c.lda-c")],
)
def test_gensim_serialization_round_trips(corpus, corpus_class, name, tmp_path):
    documents = [[], *corpus, []]
    corpus_class.serialize(str(tmp_path / name), documents, id2word=corpus.dictionary)
    corpus.dictionary.save_as_text(str(tmp_path / "words.txt"))
    # gensim writes a .vocab file beside the other two formats.
    vocabulary = tmp_path / "words.txt" if name == "c.mm" else None
    loaded = ctm.Corpus.read(tmp_path / name, vocabulary=vocabulary)
    assert list(loaded) == documents
    assert loaded.words == corpus.words


@pytest.mark.parametrize("seed", range(5))
def test_ldac_round_trips(seed, tmp_path):
    counts = np.random.default_rng(seed).poisson(0.4, (9, 4))
    (tmp_path / "c.dat").write_text("".join(map(format_ldac_line, counts)))
    (tmp_path / "v.txt").write_text("d\nthe\nB\na\n")
    corpus = ctm.Corpus.read(tmp_path / "c.dat", vocabulary=tmp_path / "v.txt")
    assert corpus.words == ["d", "the", "B", "a"]
    np.testing.assert_array_equal(corpus.counts.toarray(), counts)


def test_words_may_differ_only_in_unicode_white_space(tmp_path):
    (tmp_path / "c.dat").write_text("2 0:1 1:2\n")
    (tmp_path / "v.txt").write_text("abstract \r\nabstract\u2002\n", "utf-8")
    corpus = ctm.Corpus.read(tmp_path / "c.dat", vocabulary=tmp_path / "v.txt")
    assert corpus.words == ["abstract", "abstract\u2002"]


@pytest.mark.parametrize("line", ["2 0:1", "1 9:1", "1 0:-1", "1 a:b"])
def test_invalid_ldac_error_names_the_line(line, tmp_path):
    (tmp_path / "c.ldac").write_text(f"1 0:1\n{line}\n")
    (tmp_path / "v.txt").write_text("a\nb\n")
    with pytest.raises(ctm.InputError, match="line 2"):
        ctm.Corpus.read(tmp_path / "c.ldac", vocabulary=tmp_path / "v.txt")
