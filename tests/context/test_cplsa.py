import numpy as np
import pytest

import ctm_plugin as ctm
from tests.context.speeches import make_speeches
from tests.synthetic_data import find_topic


@pytest.fixture(scope="module")
def speeches():
    return make_speeches()


@pytest.fixture(scope="module")
def model(speeches):
    return ctm.CPLSA(
        4, views=["Party", "year"], coverages="region", coverage_weight=0.01, bins={"year": [2005]}
    ).fit(speeches)


def test_context_specific_words_rank_first_in_their_views(model):
    space = find_topic(model, "space")
    cooking = find_topic(model, "cooking")
    assert model.view("party", "left", space).word[0] == "solar"
    assert model.compare("party").left[space].startswith("solar")
    assert model.impact("year", cooking).query("change == 'rose'").word[0] == "wok"
    assert set(model.view("year").year) == {"before 2005", "from 2005"}


def test_view_queries_reject_unsuitable_contexts(model):
    with pytest.raises(ctm.InputError, match="a before and an after; got 2 unordered views"):
        model.impact("party")
    with pytest.raises(ctm.InputError, match="context='region' is not among the model's views"):
        model.view("region")
    with pytest.raises(ctm.InputError, match="no view 'green'"):
        model.view("party", "green")


def test_contexts_lower_held_out_perplexity(speeches):
    held_out = make_speeches(seed=1)
    model = ctm.CPLSA(4, views="party").fit(speeches)
    assert model.perplexity(held_out) < model.perplexity(held_out.texts)


def test_transform_in_context_is_unchanged_by_saving(model, tmp_path):
    held_out = make_speeches(seed=1)
    model.save(tmp_path)
    np.testing.assert_array_equal(
        ctm.load(tmp_path).transform_in_context(held_out), model.transform_in_context(held_out)
    )


def test_transform_in_context_accepts_unseen_and_missing_values(model):
    metadata = {"party": ["green"], "year": [None], "region": ["east"]}
    document = ctm.Corpus.from_texts(["judge jury"], metadata=metadata)
    assert model.transform_in_context(document).argmax() == find_topic(model, "law")


def test_life_cycle_peaks_in_the_context_of_a_burst(speeches):
    model = ctm.CPLSA(4, coverages="year+region", coverage_weight=0.5).fit(speeches)
    life_cycle = model.life_cycle("year", "region", find_topic(model, "law"))
    assert life_cycle.loc[life_cycle.share.idxmax(), ["year", "region"]].tolist() == [2007, "north"]
    assert life_cycle.year[life_cycle.query("region == 'north'").weight.idxmax()] == 2007
    np.testing.assert_allclose(life_cycle.groupby("region").weight.sum(), 1)
    np.testing.assert_allclose(model.snapshot("year", "region").groupby("year").weight.sum(), 1)
    np.testing.assert_allclose(model.coverage("party").groupby("party").share.sum(), 1, rtol=1e-5)


def test_only_restricts_the_modeled_contexts(speeches):
    model = ctm.CPLSA(4, views="year+party", only={"Party": "left"}, iterations=1).fit(speeches)
    assert set(model.coverage().party) == {"left"}


def test_only_rejects_unknown_values_and_unmodeled_columns(speeches):
    with pytest.raises(ctm.InputError, match="'lefty'"):
        ctm.CPLSA(4, views="party", only={"party": ["lefty", "right"]}).fit(speeches)
    with pytest.raises(ctm.InputError, match="none uses 'party'"):
        ctm.CPLSA(4, views="year", only={"party": "left"}).fit(speeches)


def test_views_require_metadata(speeches):
    for documents in (list(speeches.texts), speeches.counts):
        with pytest.raises(ctm.InputError, match=r"\['party'\], but corpus has no metadata"):
            ctm.CPLSA(4, views="party").fit(documents)
