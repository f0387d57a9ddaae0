import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from ctm_plugin.network import link_model
from tests import synthetic_data

# Each document links to up to four random documents of its own theme.
ROW_LINKS = {
    (row, (row + 4 * int(step)) % 160)
    for row, steps in enumerate(np.random.default_rng(0).integers(1, 40, (160, 4)))
    for step in steps
}
LINKS = sorted((f"d{source}", f"d{target}") for source, target in ROW_LINKS)
PREDICTORS = [
    *(
        (ctm.RTM, {"link": link, "non_edges": non_edges})
        for link in ("exp", "sigmoid")
        for non_edges in ("regression", "ignore", "fast", "subsample")
    ),
    (ctm.LinkOffsets, {}),
]


@pytest.mark.parametrize(("model_class", "parameters"), PREDICTORS)
def test_suggestions_match_the_theme_of_the_query(corpus, model_class, parameters, tmp_path):
    model = model_class(4, iterations=60, **parameters).fit(corpus, LINKS)
    for_document = model.suggest_links("d2")
    existing_targets = {target for source, target in LINKS if source == "d2"}
    assert set(for_document.target.map(synthetic_data.get_theme)) == {"law"}
    assert set(for_document.target).isdisjoint({"d2", *existing_targets})
    assert for_document.topics[0] == ["Supreme Court"]

    text = synthetic_data.THEMES["music"]
    for_text = model.suggest_links(text=text)
    top_scores = np.sort(model.link_scores([text, "comet"])[0])[::-1][:10]
    assert set(for_text.target.map(synthetic_data.get_theme)) == {"music"}
    np.testing.assert_allclose(for_text.score, top_scores, atol=1e-4)

    cooking_words = [*synthetic_data.THEMES["cooking"].split(), "olive", "oil"]
    assert model.suggest_words(["d1", "d5"]).word[0] in cooking_words

    model.save(tmp_path)
    pd.testing.assert_frame_equal(ctm.load(tmp_path).suggest_links("d2"), for_document)


def test_rtm_regression_has_the_topics_of_lda(corpus, lda):
    model = ctm.RTM(4, non_edges="regression").fit(corpus, LINKS)
    np.testing.assert_array_equal(model.get_topics(), lda.get_topics())


def test_offset_is_largest_in_the_topic_of_the_citing_documents(corpus, lda):
    links = LINKS + [(f"d{row}", "d0") for row in range(1, 160, 4)]
    model = ctm.LinkOffsets(topics=lda, iterations=8).fit(corpus, links)
    assert model.offsets("d0").nlargest(1, "offset").label.item() == "olive oil"
    assert (np.diff(model.trace.objective) > -1e-2).all()
    penalized = ctm.LinkOffsets(topics=lda, lambda_v=1e8).fit(corpus, links)
    np.testing.assert_allclose(penalized.target_vectors, lda.doc_topics, atol=1e-4)


def test_invalid_links_are_dropped_with_warnings(corpus, lda):
    links = [("d0", "d4"), ("d0", "d4"), ("d1", "d1"), ("d2", "gone")]
    with pytest.warns(ctm.DataWarning) as records:
        model = ctm.LinkOffsets(topics=lda).fit(corpus, links)
    for phrase, record in zip(["gone", "repeats", "itself"], records, strict=True):
        assert phrase in str(record.message)
    assert model.links.nnz == 1


def test_link_scores_are_independent_of_the_batch(corpus, lda, monkeypatch):
    texts = [*synthetic_data.make_documents().text[:40], "comet"]
    model = ctm.LinkOffsets(topics=lda).fit(corpus, LINKS)
    monkeypatch.setattr(link_model, "_SCORES_PER_BATCH", 1)
    expected = np.vstack([model.link_scores([text]) for text in texts])
    np.testing.assert_allclose(model.link_scores(texts), expected, atol=1e-3)


@pytest.mark.parametrize("model_class", [ctm.RTM, ctm.LinkOffsets])
def test_texts_and_counts_are_linked_by_row_number(corpus, model_class):
    expected = model_class(4, iterations=5).fit(corpus, LINKS).target_vectors
    for documents in (list(corpus.texts), corpus.counts):
        model = model_class(4, iterations=5).fit(documents, sorted(ROW_LINKS))
        np.testing.assert_array_equal(model.target_vectors, expected)


def test_every_evaluated_model_outperforms_chance(corpus):
    results = ctm.evaluate_links(corpus.counts, sorted(ROW_LINKS), num_topics=4)
    ranks = results.set_index("model")["rank"]
    assert len(ranks) == 7
    assert ranks.drop("chance").max() < 0.4 * ranks["chance"]
