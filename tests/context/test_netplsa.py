import numpy as np
import pytest

import ctm_plugin as ctm
from tests import synthetic_data


def test_coauthor_communities_match_the_topics():
    frame = synthetic_data.make_documents()
    frame["authors"] = [
        f"{theme} {row % 5}; {theme} {row % 7}" for row, theme in enumerate(frame.theme)
    ]
    model = ctm.NetPLSA(4).fit(ctm.Corpus.from_frame(frame), authors="authors", separator=";")
    table = model.communities()
    expected_labels = table.id.str.split().str[0].map(synthetic_data.PHRASES)
    assert table.label.tolist() == expected_labels.tolist()
    assert set(table["size"]) == {7}


def test_empty_node_gets_the_mean_of_its_neighbors():
    frame = synthetic_data.make_documents()
    frame.loc[159, "text"] = ""
    links = [(f"d{row}", f"d{row + 4}") for row in range(150)] + [("d159", "d0"), ("d159", "d1")]
    model = ctm.NetPLSA(4, smoothing=0, iterations=60).fit(ctm.Corpus.from_frame(frame), links)
    np.testing.assert_allclose(model.doc_topics[159], model.doc_topics[:2].mean(axis=0), atol=5e-3)
    new_node = model.transform_linked([""], [(0, "d2")])[0]
    np.testing.assert_allclose(new_node, model.doc_topics[2], atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either links or authors"),
        ({"links": [("d0", "d4")], "authors": "theme"}, "either links or authors"),
        ({"authors": "theme"}, "No document has two authors in the column 'theme'"),
    ],
)
def test_fit_requires_exactly_one_network(corpus, arguments, message):
    with pytest.raises(ctm.InputError, match=message):
        ctm.NetPLSA(4).fit(corpus, **arguments)


def test_authors_require_metadata(corpus):
    with pytest.raises(ctm.InputError, match="'theme', but corpus has no metadata"):
        ctm.NetPLSA(4).fit(corpus.counts, authors="theme")
