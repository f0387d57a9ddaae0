import copy

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from tests import synthetic_data


@pytest.fixture(scope="module")
def ratings():
    """Every pair's rating, from 0: 3 if the themes match, plus 1 for the theme space."""
    pairs = [(user, row) for user in range(40) for row in range(160)]
    table = pd.DataFrame(pairs, columns=["user", "row"])
    is_sampled = np.random.default_rng(0).random(len(table)) < 0.7
    return table.assign(
        item="d" + table.row.astype(str),
        rating=3 * (table.user % 4 == table.row % 4) + (table.row % 4 == 0),
        is_train=is_sampled & (table.row < 140),
    )


@pytest.fixture(scope="module")
def rated_ctr(corpus, lda, ratings):
    return ctm.CTR(topics=lda, min_rating=3).fit(corpus, ratings[ratings.is_train])


def test_predictions_generalize_to_rated_and_unrated_documents(rated_ctr, ratings):
    test = ratings[~ratings.is_train]
    squared_errors = (rated_ctr.predict(test.user, test.item) - test.rating) ** 2
    assert squared_errors.groupby(test.row < 140).mean().max() < 0.3 * ratings.rating.var()


def test_predictions_follow_updates_renumbering_and_saving(rated_ctr, tmp_path):
    model = copy.deepcopy(rated_ctr)
    model.add_documents([synthetic_data.THEMES["law"]], ["new"]).remove("d0", 0)
    model.add_reads([("lawyer", f"d{row}", 4 * (row % 4 == 2)) for row in range(1, 60)])
    predictions = model.predict("lawyer", ["new", "d151"])
    assert predictions[0] > predictions[1] + 1

    model.renumber([2, 0, 3, 1])
    model.save(tmp_path)
    loaded_predictions = ctm.load(tmp_path).predict("lawyer", ["new", "d151"])
    np.testing.assert_allclose(loaded_predictions, predictions, atol=1e-5)


def test_removal_keeps_factors_aligned_with_ids(rated_ctr):
    items = [f"d{row}" for row in range(1, 160)]
    model = copy.deepcopy(rated_ctr).remove(items="d0", users=0)
    np.testing.assert_allclose(model.predict(5, items), rated_ctr.predict(5, items), atol=0.3)


def test_predict_rejects_unrated_model_and_unequal_lengths(ctr, rated_ctr):
    with pytest.raises(ctm.InputError, match="without ratings"):
        ctr.predict("u0", "d0")
    with pytest.raises(ctm.InputError, match="got 2 users and 3 items"):
        rated_ctr.predict([0, 1], ["d0", "d1", "d2"])
