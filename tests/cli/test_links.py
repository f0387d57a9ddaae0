"""The commands that query a model of linked documents."""

import numpy as np
import pytest

import ctm_plugin as ctm
from tests import synthetic_data


@pytest.mark.parametrize("model_class", [ctm.RTM, ctm.LinkOffsets])
def test_suggestions_stay_within_the_theme(check_output, corpus, links, model_class):
    model = model_class(4, iterations=20).fit(corpus, links)
    model.save("linked")
    by_id = check_output("links linked --id d0 -n 3", model.suggest_links("d0", 3))
    by_text = check_output("links linked --text comet -n 3", model.suggest_links(n=3, text="comet"))
    targets = [*by_id.target, *by_text.target]
    assert [synthetic_data.get_theme(target) for target in targets] == ["space"] * 6
    words = check_output("words linked --target d4 -n 3", model.suggest_words(["d4"], 3))
    assert set(words.word) <= {*synthetic_data.THEMES["space"].split(), "milky", "way"}


def test_offsets_start_with_the_documents_theme(check_output, corpus, links, lda):
    model = ctm.LinkOffsets(topics=lda, iterations=20).fit(corpus, links)
    model.save("offsets")
    table = check_output("offsets offsets --id d6 -n 2", model.offsets("d6", 2))
    assert table.label[0] == "Supreme Court"


@pytest.fixture
def netplsa(run_command, corpus, links):
    ctm.NetPLSA(4).fit(corpus, links).save("netplsa")
    return ctm.load("netplsa")


def test_communities_are_the_themes(check_output, netplsa):
    table = check_output("communities netplsa -n 2", netplsa.communities(2))
    themes = table.id.map(synthetic_data.get_theme)
    assert table.label.tolist() == themes.map(synthetic_data.PHRASES).tolist()
    assert table["size"].tolist() == [40] * 8


def test_annotation_with_links_matches_python(read_output, netplsa, corpus, links):
    table = read_output("annotate-linked netplsa docs.csv --links links.csv")
    assert table.id.tolist() == corpus.ids
    assert table.label.tolist() == corpus.metadata.theme.map(synthetic_data.PHRASES).tolist()
    expected = netplsa.transform_linked(corpus, links)
    np.testing.assert_allclose(table.filter(like="topic_"), expected, rtol=1e-6)
