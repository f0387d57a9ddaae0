import pandas as pd
import pytest

import ctm_plugin as ctm
from tests.synthetic_data import make_documents


def make_periods(*, merge_law_into_space):
    """Return documents of 2000 with no law topic, and documents of 2001 with no music topic."""
    early = make_documents(200).assign(year=2000)
    late = make_documents(200, 1, "e").assign(year=2001)
    if merge_law_into_space:
        law_texts = early.text[early.theme == "law"].to_numpy()
        early.loc[early.theme == "space", "text"] += " " + law_texts
    return pd.concat([early[early.theme != "law"], late[late.theme != "music"]])


def test_split_topic_has_two_successors():
    corpus = ctm.Corpus.from_frame(make_periods(merge_law_into_space=True))
    graph = ctm.theme_evolution(corpus, "year", num_topics=3)
    assert sorted(graph.event) == ["continues", "fades", "splits", "splits"]
    assert set(graph.next_label[graph.event == "splits"]) == {"Milky Way", "Supreme Court"}


def test_unrelated_topics_have_no_edge_and_small_periods_are_skipped():
    small_period = make_documents(1, prefix="f").assign(year=1999)
    frame = pd.concat([small_period, make_periods(merge_law_into_space=False)])
    with pytest.warns(ctm.DataWarning, match="1999"):
        graph = ctm.theme_evolution(ctm.Corpus.from_frame(frame), "year", num_topics=3)
    assert sorted(graph.event) == ["continues", "continues", "emerges", "fades"]
