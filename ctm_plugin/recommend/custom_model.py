"""The user's own model in `evaluate_recommender`."""

from typing import Any

import numpy as np

from ctm_plugin.data import Corpus
from ctm_plugin.exceptions import InputError
from ctm_plugin.recommend.ctpf.model import CTPF
from ctm_plugin.recommend.ctr.model import CTR
from ctm_plugin.recommend.history import History
from ctm_plugin.recommend.metrics import ScoreFunction
from ctm_plugin.recommend.read_splits import ReadSplit, align_users
from ctm_plugin.topics import TopicsLike
from ctm_plugin.training import estimator, get_snapshot
from ctm_plugin.utils import IdIndex, SparseMatrix, format_value


class CustomModel:
    """A fitted model to score as it is, or an unfitted one to clone for each split."""

    def __init__(self, model: CTR | CTPF, *, has_test: bool) -> None:
        if not isinstance(model, CTR | CTPF):
            raise InputError(f"model must be a CTR or CTPF instance; got {format_value(model)}.")
        self._model = get_snapshot(model)
        self.name = f"custom {type(model).__name__}"
        self.is_fitted = estimator.is_fitted(self._model)
        if self.is_fitted and not has_test:
            raise InputError(
                "model is already fitted, so reads held out of its log would not be new to it. "
                "Pass test, with reads that it was not fitted to, or pass an unfitted model."
            )

    @property
    def topics(self) -> TopicsLike | None:
        """The topics that an unfitted model was given."""
        return None if self.is_fitted else self._model.get_params()["topics"]

    def resolve_setting[Value](self, name: str, argument: Value | None) -> Value | None:
        """Return the value of a setting that the model and the baselines must share."""
        value = self._model.settings[name]
        if self.is_fitted and name == "num_topics":
            value = self._model.topics.num_topics
        if None not in (argument, value) and argument != value:
            raise InputError(
                f"{name} is {format_value(argument)}, but model has {name}={format_value(value)}. "
                f"Omit {name}."
            )
        return argument if value is None else value

    @property
    def method(self) -> str:
        """The inference method of the model's topics."""
        return self._model.settings["method"]

    def align_reads(self, corpus: Corpus, train: History) -> SparseMatrix | None:
        """Return a fitted model's reads, for the users of `train` and the documents of `corpus`."""
        if not self.is_fitted:
            return None
        _find_model_rows(self._model.users, train.users, "reads")
        item_rows = _find_model_rows(self._model.corpus.index, corpus.index, "corpus")
        history = self._model.history
        return align_users(history.seen[:, item_rows], history, train)

    def make_scorer(
        self, corpus: Corpus, split: ReadSplit, topics: TopicsLike, side_inputs: dict[str, Any]
    ) -> ScoreFunction:
        """Return the model's score function. side_inputs: the keywords of `CTR.fit`."""
        model = self._model
        if not self.is_fitted:
            model = estimator.clone_estimator(model)
            model.set_params(topics=topics, min_rating=split.history.min_rating)
            uses_side_inputs = isinstance(model, CTR) and model.settings["use_words"]
            model.fit(corpus, split.reads, **(side_inputs if uses_side_inputs else {}))
        item_rows = model.corpus.index.find_rows(corpus.ids)
        return lambda rows: model.scores(split.history.users.get_ids(rows))[:, item_rows]


def _find_model_rows(model_ids: IdIndex, ids: IdIndex, parameter: str) -> np.ndarray:
    rows = model_ids.find_rows(ids.values)
    if (rows < 0).any():
        raise InputError(
            f"{parameter} has the {ids.noun} {format_value(ids[int(rows.argmin())])}, but model "
            f"does not. Pass the {parameter} that model was fitted to."
        )
    return rows
