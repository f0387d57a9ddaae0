"""What makes a class an estimator: scikit-learn's parameter protocol, and saving and loading.

The functions that take `self` are methods. The two root classes, `TopicModel` and `EventModes`,
bind them in their bodies, which keeps every model within three classes of `object`.
"""

import copy
import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, ClassVar, Concatenate, Protocol

import pandas as pd

from ctm_plugin.exceptions import InputError
from ctm_plugin.storage import Archive, save_model
from ctm_plugin.training.fitted import (
    Fitted,
    clear_fields,
    decode_fields,
    encode_fields,
    get_pickle_state,
    load_lazy_fields,
)
from ctm_plugin.training.loop import Trace
from ctm_plugin.training.snapshots import publish_update, use_snapshot
from ctm_plugin.utils import PathLike, check_integer

_SETTINGS_ATTRIBUTE = "_settings"
_MANIFESTS_ATTRIBUTE = "_known_manifests"


class Estimator(Protocol):
    """A model whose constructor only stores its arguments, and whose state is `Fitted` fields."""

    kind: ClassVar[str]
    format_version: ClassVar[int]
    iterations: int | None
    random_state: int
    workers: int | None

    def _check_parameters(self) -> dict[str, Any]:
        """Validate the parameters, and return them under their keys in the saved format."""

    def save(self, path: PathLike, /) -> None:
        """Write the model to a directory."""


def check_common_parameters(model: Estimator) -> dict[str, Any]:
    """Validate the parameters that every estimator has. `workers` is not part of a model."""
    if model.workers is not None:
        check_integer("workers", model.workers, 1, 1024)
    iterations = model.iterations
    return {
        "iterations": None if iterations is None else check_integer("iterations", iterations),
        "random_state": check_integer("random_state", model.random_state, 0, 2**32 - 1),
    }


def _map_parameter_attributes(model: Estimator) -> dict[str, str]:
    """Return, by parameter, its attribute: `_requested_NAME` where NAME is a fitted attribute."""
    return {
        name: f"_requested_{name}" if f"_requested_{name}" in vars(model) else name
        for name in sorted(inspect.signature(type(model)).parameters)
    }


@use_snapshot
def get_params(self: Estimator, deep: bool = True) -> dict[str, Any]:
    """Return the constructor's arguments, as they were given.

    Parameters
    ----------
    deep : bool, default=True
        Part of scikit-learn's protocol. A model has no nested parameters, so it has no effect.

    Returns
    -------
    dict
        Each parameter's value by name.

    Examples
    --------
    >>> ctm.LDA(num_topics=5).get_params()["num_topics"]
    5
    """
    attributes = _map_parameter_attributes(self)
    return {name: getattr(self, attribute) for name, attribute in attributes.items()}


@publish_update
def set_params[Model: Estimator](self: Model, /, **parameters: object) -> Model:
    """Replace constructor arguments. Except for `workers`, they take effect at the next `fit`.

    Parameters
    ----------
    **parameters
        New values by parameter name.

    Returns
    -------
    self

    Examples
    --------
    >>> ctm.LDA().set_params(num_topics=5)
    LDA(num_topics=5)
    """
    attributes = _map_parameter_attributes(self)
    for name, value in parameters.items():
        if name not in attributes:
            raise InputError(
                f"Invalid parameter {name!r} for {type(self).__name__}. Valid parameters are: "
                f"{', '.join(attributes)}."
            )
        setattr(self, attributes[name], value)
    return self


@publish_update
def save(self: Estimator, path: PathLike) -> None:
    """Write the whole model to a directory, including its texts and any reads or events.

    To share the topics alone, use `model.topics.save`.

    Parameters
    ----------
    path : str or path
        A new or empty directory, or one that holds a saved model.

    Raises
    ------
    InputError
        If `path` holds other files, or was saved to since this model was loaded from it.

    Examples
    --------
    >>> ctm.LDA(4).fit(corpus).save("saved")
    >>> ctm.load("saved").num_topics
    4
    """

    def validate_archive(archive: Archive) -> None:
        load_lazy_fields(restore_estimator(type(self), archive), recursive=True)

    entries = encode_fields(self)
    # A constructor need not offer every parameter of its base class.
    parameter_names = _map_parameter_attributes(self)
    settings = {
        name: value for name, value in get_settings(self).items() if name in parameter_names
    }
    save_model(
        path,
        self.kind,
        settings,
        entries,
        validate_archive,
        get_known_manifests(self),
        version=self.format_version,
    )


def restore_estimator[Model: Estimator](model_class: type[Model], archive: Archive) -> Model:
    """Return the fitted model that `archive` holds."""
    model = model_class(**archive.settings)
    vars(model)[_SETTINGS_ATTRIBUTE] = model._check_parameters()
    vars(model)[_MANIFESTS_ATTRIBUTE] = archive.known_manifests
    decode_fields(model, archive)
    return model


def get_known_manifests(model: object) -> dict[Path, bytes]:
    """Return, by directory, the manifest that `model` last loaded or saved."""
    return vars(model).setdefault(_MANIFESTS_ATTRIBUTE, {})


def get_settings(self: Estimator) -> dict[str, Any]:
    """The validated parameters of the last fit; before a fit, those that it would use."""
    return dict(sorted((vars(self).get(_SETTINGS_ATTRIBUTE) or self._check_parameters()).items()))


def is_fitted(self: Estimator) -> bool:
    """Return whether the model has been fitted or loaded."""
    return _SETTINGS_ATTRIBUTE in vars(self)


def clone_estimator[Model: Estimator](self: Model) -> Model:
    """Return an unfitted model with the same parameters.

    scikit-learn's default would also clone a model given as `topics`, and so discard its fit.
    """
    parameters = {
        name: value if name == "topics" else copy.deepcopy(value)
        for name, value in get_params(self).items()
    }
    return type(self)(**parameters)


def format_estimator(self: Estimator) -> str:
    """Return a constructor call with the parameters that differ from their defaults."""
    signature = inspect.signature(type(self)).parameters
    arguments = [
        f"{name}={value!r}"
        for name, value in get_params(self).items()
        if repr(value) != repr(signature[name].default)
    ]
    return f"{type(self).__name__}({', '.join(arguments)})"


def get_estimator_state(self: Estimator) -> dict[str, Any]:
    """Return the state for `pickle` and `copy`."""
    state = get_pickle_state(self)
    # A copy is another writer, whose saves the original must notice.
    state[_MANIFESTS_ATTRIBUTE] = dict(state.get(_MANIFESTS_ATTRIBUTE, {}))
    return state


def start_fit[Model: Estimator, **Parameters](
    fit: Callable[Concatenate[Model, Parameters], Model],
) -> Callable[Concatenate[Model, Parameters], Model]:
    """Decorate `fit`: an update that validates the parameters and discards the previous fit."""

    @wraps(fit)
    def clear_and_fit(self: Model, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Model:
        clear_fields(self)
        vars(self)[_SETTINGS_ATTRIBUTE] = self._check_parameters()
        return fit(self, *args, **kwargs)

    return publish_update(clear_and_fit)


def declare_trace() -> Fitted[pd.DataFrame]:
    """Declare the table of the objective by iteration."""
    return Fitted(
        "trace",
        lambda trace: trace.to_dict("list"),
        lambda archive, _: pd.DataFrame(archive.read_json("trace")),
        lazy=True,
    )


def build_trace_table(trace: Trace) -> pd.DataFrame:
    """Return a trace as a table with the columns iteration and objective."""
    return pd.DataFrame({"iteration": list(trace), "objective": list(trace.values())})
