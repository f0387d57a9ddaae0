import numpy as np
import pytest

import ctm_plugin as ctm
from ctm_plugin.recommend.duplicates import find_duplicate_groups


def make_text(seed, word_count=150):
    letters = np.random.default_rng(seed).choice(list("abcdefghijklmnop"), (word_count, 3))
    return " ".join(map("".join, letters))


def find_labels(texts, titles=None):
    background = [make_text(seed) for seed in range(100, 140)]
    metadata = None if titles is None else {"title": [*titles, *[None] * len(background)]}
    labels = find_duplicate_groups(ctm.Corpus.from_texts(texts + background, metadata=metadata))
    assert not labels[len(texts) :].any()
    return labels[: len(texts)].tolist()


pytestmark = pytest.mark.filterwarnings("ignore::ctm_plugin.DataWarning")


def test_copies_with_small_changes_are_grouped():
    text = make_text(0)
    copies = [text.upper().replace(" ", ", "), f"Reposted: {text}", text[:300] + text[304:]]
    half_copy = text[:300] + make_text(1, 75)
    assert find_labels([text, *copies, half_copy]) == [1, 1, 1, 1, 0]


def test_any_number_of_exact_copies_is_grouped():
    assert find_labels([make_text(0)] * 40) == [1] * 40


def test_documents_that_share_a_template_are_distinct():
    assert not any(find_labels([f"{make_text(0)} {make_text(seed, 5)}" for seed in range(1, 30)]))


def test_short_and_empty_texts_are_distinct():
    assert not any(find_labels(["", "", "No abstract is available.", "No abstract is available."]))


def test_documents_with_conflicting_titles_are_distinct():
    assert find_labels([make_text(0)] * 3, ["Part 1", "Part 2", "Reprint: part 1"]) == [1, 0, 1]


def test_documents_with_the_same_few_words_are_distinct(corpus):
    assert not find_duplicate_groups(corpus).any()
    assert not find_duplicate_groups(ctm.Corpus.from_counts(corpus.counts, corpus.words)).any()


def test_equal_rows_of_counts_are_grouped():
    counts = np.random.default_rng(0).poisson(0.2, (3, 300))[[0, 1, 2, 1]]
    corpus = ctm.Corpus.from_counts(counts, [f"word{index}" for index in range(300)])
    assert find_duplicate_groups(corpus).tolist() == [0, 2, 0, 2]
