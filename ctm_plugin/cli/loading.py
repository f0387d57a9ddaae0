"""Loading the models, tables and pipelines that a command's arguments name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import ctm_plugin as ctm
from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import format_value

if TYPE_CHECKING:
    from spacy.language import Language

    from ctm_plugin.io import Table
    from ctm_plugin.network import LinkModel
    from ctm_plugin.recommend import Recommender
    from ctm_plugin.topics import TopicModel, Topics


def load_model[Model](directory: Path, model_class: type[Model]) -> Model:
    """Load a model, which must be an instance of `model_class`."""
    model = ctm.load(directory)
    if not isinstance(model, model_class):
        raise make_kind_error(directory, model.kind, model_class)
    return model


def load_topic_model(directory: Path) -> "TopicModel":
    """Load a model of any kind that has topics and training documents."""
    from ctm_plugin.topics import TopicModel

    return load_model(directory, TopicModel)


def load_recommender(directory: Path) -> "Recommender":
    """Load a recommender of any kind."""
    from ctm_plugin.recommend import Recommender

    return load_model(directory, Recommender)  # type: ignore[type-abstract]


def load_link_model(directory: Path) -> "LinkModel":
    """Load a link predictor of any kind."""
    from ctm_plugin.network import LinkModel

    return load_model(directory, LinkModel)  # type: ignore[type-abstract]


def load_topics(directory: Path) -> "Topics":
    """Load only the topics of a model, or exported topics."""
    from ctm_plugin.topics import as_topics

    return as_topics(directory)


def make_kind_error(directory: Path, kind: str, *model_classes: type) -> InputError:
    """Return the error for a saved `kind` that is none of the classes that a command accepts."""
    from ctm_plugin.registry import MODEL_CLASS_PATHS, get_model_class

    accepted_kinds = [
        name for name in MODEL_CLASS_PATHS if issubclass(get_model_class(name), model_classes)
    ]
    return InputError(
        f"{directory} holds a model of kind {kind!r}, which this command does not support. Use a "
        f"model from `ctm train {'|'.join(accepted_kinds)}`."
    )


@contextmanager
def lock_model(directory: Path) -> Iterator[None]:
    """Block other writers of a model's directory. Load the model inside the block."""
    from ctm_plugin.storage import Archive, lock_directory

    Archive.from_directory(directory)  # A directory that holds no model must not get a lock file.
    with lock_directory(directory):
        yield


def read_columns(path: Path, columns: list[str], encoding: str | None) -> "Table":
    """Read a table that must have `columns`."""
    from ctm_plugin.io import read_table

    return read_table(path, columns, encoding)


def read_links(path: Path, encoding: str | None) -> "Table":
    """Read a table of links or events."""
    return read_columns(path, ["source", "target"], encoding)


def load_pipeline(name: str | None) -> "Language | None":
    """Load the spaCy pipeline that --nlp names, if any."""
    if name is None:
        return None
    import spacy

    try:
        return spacy.load(name)
    except OSError as error:
        raise InputError(
            f"--nlp {format_value(name)} is not a spaCy pipeline. Install that package, or pass "
            "a pipeline's directory."
        ) from error
