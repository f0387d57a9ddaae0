"""Every model is a scikit-learn estimator, and importing ours does not import scikit-learn."""

import copy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted

import ctm_plugin as ctm
from ctm_plugin.registry import MODEL_CLASS_PATHS, get_model_class
from tests import synthetic_data

MODEL_CLASSES = list(map(get_model_class, MODEL_CLASS_PATHS))
DOCUMENTS = synthetic_data.make_documents()
HELD_OUT = synthetic_data.make_documents(40, seed=9)

PARAMETER_CHECKS = [
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_valid_tag_types",
    "check_no_attributes_set_in_init",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_parameters_default_constructible",
    "check_get_params_invariance",
    "check_set_params",
]
# These fit matrices. Of the rest, some expect fitted attributes to end in an underscore, and some
# expect scikit-learn's own wording of errors.
FIT_CHECKS = [
    "check_fit_score_takes_y",
    "check_estimators_fit_returns_self",
    "check_estimators_overwrite_params",
    "check_estimators_dtypes",
    "check_estimators_pickle",
    "check_readonly_memmap_input",
    "check_pipeline_consistency",
    "check_transformer_general",
    "check_transformer_preserve_dtypes",
    "check_transformers_unfitted",
    "check_transformer_get_feature_names_out",
    "check_methods_sample_order_invariance",
    "check_methods_subset_invariance",
    "check_fit_idempotent",
    "check_fit_check_is_fitted",
    "check_n_features_in",
    "check_f_contiguous_array_estimator",
]


@pytest.mark.parametrize("check_name", PARAMETER_CHECKS)
@pytest.mark.parametrize("model_class", MODEL_CLASSES)
def test_parameter_checks_pass(model_class, check_name):
    getattr(estimator_checks, check_name)(model_class.__name__, model_class())


@pytest.mark.filterwarnings("ignore::ctm_plugin.DataWarning")
@pytest.mark.parametrize("check_name", FIT_CHECKS)
@pytest.mark.parametrize("model_class", [ctm.LDA, ctm.PLSA])
def test_fit_checks_pass_on_counts(model_class, check_name, monkeypatch):
    # No tag declares that values must be integers, and we refuse weights such as tf-idf.
    enforce_tags = estimator_checks._enforce_estimator_tags_X

    def convert_to_counts(*args, **kwargs):
        return np.ceil(enforce_tags(*args, **kwargs) * 5)

    monkeypatch.setattr(estimator_checks, "_enforce_estimator_tags_X", convert_to_counts)
    getattr(estimator_checks, check_name)(model_class.__name__, model_class(2, iterations=5))


@pytest.mark.parametrize("model_class", MODEL_CLASSES)
def test_unfitted_model_raises_an_attribute_error(model_class):
    with pytest.raises(NotFittedError):
        check_is_fitted(model_class())
    with pytest.raises(AttributeError, match="Call fit") as error_info:
        model_class().get_feature_names_out()
    assert isinstance(error_info.value, ctm.InputError)


def test_clone_keeps_the_given_topics_fitted(lda, ctr, corpus):
    duplicate = clone(ctr)
    assert not hasattr(duplicate, "topics")
    assert duplicate.get_params()["topics"] is lda
    duplicate.fit(corpus, synthetic_data.make_reads())
    np.testing.assert_array_equal(duplicate.scores("u1"), ctr.scores("u1"))


def test_set_params_affects_only_the_next_fit(corpus, tmp_path):
    model = ctm.CPLSA(4, views="theme", iterations=2).fit(corpus)
    expected = model.transform_in_context(corpus)
    model.set_params(num_topics=3, views="year", background=0.9).save(tmp_path)
    for fitted in (model, ctm.load(tmp_path)):
        np.testing.assert_array_equal(fitted.transform_in_context(corpus), expected)
    assert model.fit(corpus).doc_topics.shape == (160, 3)


def test_invalid_parameters_leave_a_fitted_model_intact(lda, corpus):
    model = copy.deepcopy(lda)
    with pytest.raises(ctm.InputError, match="num_topic'"):
        model.set_params(num_topic=3)
    with pytest.raises(ctm.InputError, match="num_topics"):
        model.set_params(num_topics=0).fit(corpus)
    np.testing.assert_array_equal(model.doc_topics, lda.doc_topics)


@pytest.mark.parametrize(
    "form", ["list", "series", "array", "iterator", "sparse", "dense", "frame"]
)
def test_every_form_of_input_gives_the_same_topics(form, lda, corpus):
    documents = {
        "list": DOCUMENTS.text.tolist(),
        "series": DOCUMENTS.text,
        "array": DOCUMENTS.text.to_numpy(),
        "iterator": iter(DOCUMENTS.text),
        "sparse": corpus.counts.tocoo(),
        "dense": corpus.counts.toarray(),
        "frame": pd.DataFrame(corpus.counts.toarray(), columns=corpus.words),
    }[form]
    np.testing.assert_array_equal(ctm.LDA(4).fit_transform(documents), lda.transform(corpus))


def test_matrix_of_another_width_is_refused(lda, corpus):
    with pytest.raises(ctm.InputError, match=f"expecting {len(corpus.words)} features"):
        lda.transform(corpus.counts[:, 1:])


@pytest.mark.parametrize("first_steps", [[], [CountVectorizer(stop_words="english")]], ids=len)
@pytest.mark.parametrize("model_class", [ctm.LDA, ctm.PLSA, ctm.CPLSA])
def test_pipeline_classifies_held_out_texts(model_class, first_steps):
    pipeline = make_pipeline(*first_steps, model_class(4), LogisticRegression())
    pipeline.fit(DOCUMENTS.text, DOCUMENTS.theme)
    assert pipeline.score(HELD_OUT.text, HELD_OUT.theme) == 1
    assert pipeline[:-1].get_feature_names_out().tolist() == [f"topic_{k}" for k in range(4)]


def test_pipeline_routes_links_by_name():
    pipeline = make_pipeline(ctm.RTM(4), LogisticRegression())
    pipeline.fit(DOCUMENTS.text, DOCUMENTS.theme, rtm__links=[(row, row + 4) for row in range(150)])
    assert pipeline.score(HELD_OUT.text, HELD_OUT.theme) == 1


def test_grid_search_selects_the_true_number_of_topics():
    search = GridSearchCV(ctm.LDA(), {"num_topics": [1, 2, 4]}, cv=2, error_score="raise")
    assert search.fit(DOCUMENTS.text).best_params_ == {"num_topics": 4}


def test_fitting_does_not_import_scikit_learn():
    script = """
import sys
import numpy as np
import ctm_plugin as ctm
for name in ("CTR", "CPLSA", "RTM", "EventModes"):
    getattr(ctm, name)().get_params()
ctm.LDA(2, iterations=2).fit_transform(np.eye(4) + 1)
print("sklearn" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
