"""The model classes by kind, and `load`."""

from pkgutil import resolve_name
from typing import Any

from ctm_plugin.data import Corpus, decode_corpus
from ctm_plugin.exceptions import InputError
from ctm_plugin.storage import Archive
from ctm_plugin.topics import Topics, restore_topics
from ctm_plugin.training import Estimator, restore_estimator
from ctm_plugin.utils import PathLike, format_value

# The keys are part of the saved format. The classes are named, so that a query imports only one.
MODEL_CLASS_PATHS = {
    "authors": "ctm_plugin:AuthorTopic",
    "cplsa": "ctm_plugin:CPLSA",
    "ctpf": "ctm_plugin:CTPF",
    "ctr": "ctm_plugin:CTR",
    "events": "ctm_plugin:EventModes",
    "lda": "ctm_plugin:LDA",
    "netplsa": "ctm_plugin:NetPLSA",
    "offsets": "ctm_plugin:LinkOffsets",
    "plsa": "ctm_plugin:PLSA",
    "rtm": "ctm_plugin:RTM",
    "sentiment": "ctm_plugin:TopicSentiment",
}


def get_model_class(kind: str) -> type[Estimator]:
    """Import and return the class of a registered `kind`."""
    return resolve_name(MODEL_CLASS_PATHS[kind])


def load(path: PathLike) -> Any:
    """Open a saved model, exported topics or a prepared corpus.

    No code from the directory is run. Large arrays are memory-mapped, and read on first use.

    Parameters
    ----------
    path : str or path
        A directory that `save`, `prepare_corpus` or a `ctm` command wrote.

    Returns
    -------
    model, Topics or Corpus
        An object of the class that was saved.

    Raises
    ------
    InputError
        If `path` holds no model, a damaged one, or one from a newer release.

    Examples
    --------
    >>> ctm.LDA(4).fit(corpus).save("saved")
    >>> ctm.load("saved")
    LDA(num_topics=4)
    """
    archive = Archive.from_directory(path)
    if archive.kind == Corpus.kind:
        return decode_corpus(archive)
    if archive.kind == Topics.kind:
        return restore_topics(archive)
    if archive.kind not in MODEL_CLASS_PATHS:
        raise InputError(
            f"{path} holds a model of unknown kind {format_value(archive.kind)}. "
            "Upgrade ctm_plugin to open it."
        )
    return restore_estimator(get_model_class(archive.kind), archive)
