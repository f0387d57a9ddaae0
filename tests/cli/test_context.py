"""The commands that query a contextual PLSA model."""

import numpy as np
import pytest

import ctm_plugin as ctm
from tests import synthetic_data


@pytest.fixture
def cplsa(run_successfully):
    options = "--views year --coverages theme --bins year=cuts:2005 --num-topics 4"
    run_successfully(f"train cplsa docs.csv cplsa {options}")
    return ctm.load("cplsa")


def test_word_tables_match_python(check_output, cplsa):
    views = check_output("view cplsa --context year --topic 1 -n 2", cplsa.view("year", None, 1, 2))
    assert views.year.tolist() == ["before 2005"] * 2 + ["from 2005"] * 2
    check_output("compare cplsa --topic 1 -n 2", cplsa.compare(topic=1, n=2))
    check_output("impact cplsa --topic 1 -n 2", cplsa.impact(topic=1, n=2))


def test_coverage_tables_match_python(check_output, cplsa):
    coverage = check_output("coverage cplsa", cplsa.coverage())
    dominant_labels = coverage[coverage.share > 0.9].set_index("theme").label.to_dict()
    assert dominant_labels == synthetic_data.PHRASES
    check_output("life-cycle cplsa --time year --topic 1", cplsa.life_cycle("year", topic=1))
    check_output("snapshot cplsa --time year --place theme", cplsa.snapshot("year", "theme"))


def test_annotation_in_context_matches_python(read_output, cplsa, corpus):
    table = read_output("annotate-in-context cplsa docs.csv")
    assert table.id.tolist() == corpus.ids
    assert table.label.tolist() == corpus.metadata.theme.map(synthetic_data.PHRASES).tolist()
    expected = cplsa.transform_in_context(corpus)
    np.testing.assert_allclose(table.filter(like="topic_"), expected, rtol=1e-6)
