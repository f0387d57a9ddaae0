import copy
import json

import pytest

import ctm_plugin as ctm
from ctm_plugin import plots
from tests import synthetic_data
from tests.synthetic_data import MARKUP_PAYLOAD

PLOT_FUNCTIONS = {
    "topic_sizes": plots.topic_sizes,
    "top_words": plots.top_words,
    "trends": plots.trends,
    "trends by group": plots.trends,
    "life_cycle": plots.life_cycle,
    "snapshot": plots.snapshot,
    "views": plots.views,
    "sentiment": plots.sentiment,
    "sentiment by year": plots.sentiment,
    "corrections": plots.corrections,
    "evolution": plots.evolution,
}


@pytest.fixture(scope="module")
def tables(ctr):
    """Each figure's table, with markup in the name of topic 1 and of one group."""
    documents = synthetic_data.make_documents()
    documents["side"] = [MARKUP_PAYLOAD, "other", "other"] * 53 + ["other"]
    corpus = ctm.Corpus.from_frame(documents)
    cplsa = ctm.CPLSA(4, views="side").fit(corpus)
    sentiment_model = ctm.TopicSentiment(4).fit(corpus, ["dough"], ["lunar"])
    ctr = copy.deepcopy(ctr)
    for model in (cplsa, sentiment_model, ctr):
        model.rename(1, MARKUP_PAYLOAD)
    evolution = ctm.theme_evolution(corpus, "year", bins=5, num_topics=4)
    return {
        "topic_sizes": cplsa.topics.summary(),
        "top_words": cplsa.top_words(),
        "trends": ctm.trends(cplsa, "year+side"),
        "trends by group": ctm.trends(cplsa, "side"),
        "life_cycle": cplsa.life_cycle("year", "side"),
        "snapshot": cplsa.snapshot("year", "side"),
        "views": cplsa.view(),
        "sentiment": sentiment_model.sentiment(),
        "sentiment by year": sentiment_model.sentiment("year"),
        "corrections": ctr.corrections("d0"),
        "evolution": evolution.assign(label=MARKUP_PAYLOAD),
    }


@pytest.mark.parametrize("name", PLOT_FUNCTIONS)
def test_user_text_is_escaped(name, tables):
    figure = PLOT_FUNCTIONS[name](tables[name])
    text = json.dumps(figure.to_dict(), default=float)
    assert "&lt;img" in text
    assert not any(markup in text for markup in ("<img", "<a ", "</script", "$", "%{x}"))


@pytest.mark.parametrize(
    "name", [name for name in PLOT_FUNCTIONS if name not in ("sentiment", "evolution")]
)
def test_topic_color_is_independent_of_other_topics(name, tables):
    text = PLOT_FUNCTIONS[name](tables[name].query("topic == 2")).to_json()
    assert [topic for topic in range(4) if plots.colour(topic) in text] == [2]


def test_topic_colors_are_distinct():
    assert len(set(map(plots.colour, range(200)))) == 200


def test_trends_plot_table_values(lda):
    table = ctm.trends(lda, "year").query("topic == 3")
    band, line = plots.trends(table).data
    assert (list(line.x), list(line.y)) == (table.year.tolist(), table.share.tolist())
    assert list(band.y) == [*table.high, *table.low[::-1]]


def test_trace_plots_table_values(lda):
    assert list(plots.trace(lda.trace).data[0].y) == lda.trace.objective.tolist()


def test_topic_choice_plots_table_values(corpus):
    table = ctm.evaluate_topics(corpus, [2, 4], seeds=1, iterations=10)
    assert list(plots.topic_choice(table).data[0].y) == table.perplexity.tolist()


def test_recall_curves_plot_table_values(corpus):
    reads = synthetic_data.make_reads()
    table = ctm.evaluate_recommender(corpus, reads, n=[20, 5], folds=1, num_topics=4)
    curve = plots.recall_curves(table).data[-1]
    assert (curve.name, curve.x) == ("CTR", (5, 20))
    assert curve.y == tuple(table[["recall@5", "recall@20"]].iloc[-1])
    assert curve.y[0] + curve.error_y.array[0] == pytest.approx(table["recall@5_high"].iloc[-1])
    assert curve.y[0] - curve.error_y.arrayminus[0] == pytest.approx(table["recall@5_low"].iloc[-1])


def test_invalid_table_raises(lda):
    with pytest.raises(ctm.InputError, match="table of trends"):
        plots.trends(lda.top_words())
    with pytest.raises(ctm.InputError, match="empty"):
        plots.top_words(lda.top_words()[:0])


@pytest.mark.parametrize("name", PLOT_FUNCTIONS)
def test_saved_figure_renders_offline_with_markup_escaped(name, tables, browser_page, tmp_path):
    path = tmp_path / "figure.html"
    plots.save(PLOT_FUNCTIONS[name](tables[name]), path)
    browser_page.goto(path.as_uri())
    browser_page.wait_for_selector("svg text:has-text('<img')")
    assert browser_page.locator("img, svg a").count() == 0
    assert [url for url in browser_page.requested if not url.startswith("data:")] == [path.as_uri()]


def test_line_has_gap_at_missing_period(lda):
    table = ctm.trends(lda, "year+theme").query("topic == 0 and (theme != 'law' or year != 2003)")
    (line,) = (trace for trace in plots.trends(table).data if trace.name == "law")
    assert line.x == (2000, 2001, 2002, None, *range(2004, 2010))
