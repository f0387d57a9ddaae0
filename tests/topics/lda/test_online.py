"""`LDA.update`, which continues gensim's online training."""

import numpy as np
import pytest

import ctm_plugin as ctm
from tests import synthetic_data

NEW_TEXTS = ["comet orbit guitar guitar guitar"] * 30


def test_update_adds_documents_and_is_reproducible_after_loading(corpus, tmp_path):
    model = ctm.LDA(4, method="gensim", random_state=1).fit(corpus)
    model.save(tmp_path)
    initial_perplexity = model.perplexity(NEW_TEXTS)

    model.update(NEW_TEXTS)

    assert model.perplexity(NEW_TEXTS) < initial_perplexity
    assert model.doc_topics.shape == (190, 4)
    assert len({synthetic_data.find_topic(model, theme) for theme in synthetic_data.NAMES}) == 4
    loaded = ctm.load(tmp_path).update(NEW_TEXTS)
    np.testing.assert_array_equal(loaded.get_topics(), model.get_topics())


def test_update_rejects_gibbs_model(lda):
    with pytest.raises(ctm.InputError, match='update requires method="gensim"'):
        lda.update(NEW_TEXTS)
