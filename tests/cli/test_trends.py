"""The commands that relate topics to time and other metadata."""

import pytest

import ctm_plugin as ctm
from tests import synthetic_data


def test_each_theme_has_its_own_topic(check_output, ctr):
    table = check_output(
        "trends model --by theme --only theme=law --only theme=music",
        ctm.trends(ctr, "theme", only={"theme": ["law", "music"]}),
    )
    dominant_labels = table[table.share > 0.99].set_index("theme").label.to_dict()
    assert dominant_labels == {"law": "Supreme Court", "music": "string quartet"}


@pytest.mark.parametrize(
    "options", ["--by year+theme --bins 5", "--by year --by theme --bins year=5"]
)
def test_columns_are_crossed_and_binned(check_output, ctr, options):
    expected = ctm.trends(ctr, ["year", "theme"], bins=5).query("topic == 2")
    table = check_output(f"trends model {options} --topic 2", expected)
    assert table.documents.tolist() == [20] * 8


def test_constant_themes_have_no_trend(check_output, ctr):
    table = check_output("hot model --time year --bins 2", ctm.hot_topics(ctr, "year", bins=2))
    assert table.trend.tolist() == ["steady"] * 4


def test_correlated_topics_match_python(check_output, ctr):
    check_output("together model --time year -n 3", ctm.moving_together(ctr, "year", n=3))


def test_constant_themes_continue(check_output, corpus):
    table = check_output(
        "evolution docs.csv --time year --bins 5 --num-topics 4",
        ctm.theme_evolution(corpus, "year", bins=5, num_topics=4),
    )
    assert table.event.tolist() == ["continues"] * 4
    assert table.label.tolist() == table.next_label.tolist()
    assert set(table.label) == set(synthetic_data.PHRASES.values())
