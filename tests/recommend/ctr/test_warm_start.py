import numpy as np
import pytest

import ctm_plugin as ctm
from tests import synthetic_data


def test_topics_keep_their_numbers_and_names_and_learn_new_words(corpus, lda):
    reads = synthetic_data.make_reads()
    previous = ctm.CTR(topics=lda).fit(corpus, reads)
    previous.renumber([2, 0, 3, 1])
    space_topic = synthetic_data.find_topic(previous, "space")
    previous.rename(space_topic, "Astronomy")
    documents = synthetic_data.make_documents(240, seed=1)
    documents.loc[(documents.theme == "space") & (documents.index >= 160), "text"] += " quasar"

    model = ctm.CTR().fit(ctm.Corpus.from_frame(documents), reads, warm_start=previous)
    for theme in synthetic_data.NAMES:
        assert synthetic_data.find_topic(model, theme) == synthetic_data.find_topic(previous, theme)
    assert model.topics.labels[space_topic] == "Astronomy"
    assert model.get_topics()[:, model.topics.words.index("quasar")].argmax() == space_topic
    assert np.unique(model.doc_topics[::4].argmax(axis=1)).tolist() == [space_topic]
    assert set(model.recommend("u0", n=3).item.map(synthetic_data.get_theme)) == {"space"}


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"num_topics": 3}, "warm_start argument has 4 topics"), ({"method": "gensim"}, "Gibbs")],
)
def test_conflicting_parameters_are_rejected(corpus, lda, parameters, message):
    with pytest.raises(ctm.InputError, match=message):
        ctm.CTR(**parameters).fit(corpus, synthetic_data.make_reads(), warm_start=lda)
