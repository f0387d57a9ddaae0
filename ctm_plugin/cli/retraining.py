"""Replacing a saved model with a retrained one, without losing what was added to it."""

import json
import tempfile
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from ctm_plugin.cli.training_record import InputDigests
from ctm_plugin.data import Corpus, Interactions, as_interactions
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import Table
from ctm_plugin.recommend import Recommender
from ctm_plugin.registry import load
from ctm_plugin.storage import (
    MANIFEST_NAME,
    TEMPORARY_NAME,
    TRAINING_RECORD_NAME,
    check_destination,
    lock_directory,
    read_file_names,
    read_permissions,
    read_saved_kind,
    write_atomically,
)
from ctm_plugin.topics import LDA, TopicModel, align_topics, as_topics
from ctm_plugin.training import Estimator
from ctm_plugin.utils import (
    collect_warnings,
    emit_warning,
    format_value,
    get_row_indices,
    log_status,
)

# The saved entries that change when documents, reads or ratings are added, edited or removed.
_DATA_ENTRY_PREFIXES = (
    "documents.ids",
    "documents.counts.",
    "documents.texts",
    "documents.metadata",
    "readers.ids",
    "readers.seen.",
    "readers.rat",
    "readers.dislikes",
)
# Kinds as a manifest records them, so that most destinations need not be loaded.
_TEXT_ONLY_KINDS = ("lda", "plsa", "topics")
_UPDATABLE_KINDS = ("ctr", "ctpf", "lda")


class ModelDestination:
    """The directory that `ctm train` saves `model` to, and its state when training began."""

    def __init__(self, directory: Path, model: Estimator, overwrite: bool) -> None:
        check_destination(directory)
        self._directory = directory
        self._model = model
        self._overwrite = overwrite
        self._initial_data_files = self._read_data_file_names()
        self._input_digests = InputDigests()
        self._old_kind = read_saved_kind(directory)
        is_compatible = self._old_kind in (None, model.kind) or (
            self._old_kind in _TEXT_ONLY_KINDS and isinstance(model, TopicModel)
        )
        if not (overwrite or is_compatible):
            raise InputError(
                f"{directory} holds a model of kind {self._old_kind!r}, whose data a model of kind "
                f"{model.kind!r} would discard. Train into another directory, or add --overwrite."
            )

    def check_input(self, corpus: Corpus, reads: Table | None) -> None:
        """Raise if training on this input would undo an update of the saved model."""
        interactions = None
        if reads is not None:
            with collect_warnings():  # The fit reports them.
                interactions = as_interactions(reads, corpus.index)
            self._input_digests = InputDigests.from_input(corpus, interactions)
        if self._overwrite or self._old_kind not in _UPDATABLE_KINDS:
            return
        trained_files, old_digests = self._read_training_record()
        if trained_files == self._initial_data_files:
            return
        try:
            old_model = load(self._directory)
        except InputError as error:
            raise InputError(f"{error} To replace it, add --overwrite.") from error
        if losses := _describe_losses(old_model, corpus, interactions):
            raise InputError(
                f"The model in {self._directory} holds {' and '.join(losses)} that the input "
                "lacks, possibly from `ctm add` or `ctm update`. Add them to the input, train "
                "into another directory, or add --overwrite."
            )
        if isinstance(old_model, Recommender) and interactions is not None:
            self._check_reversals(old_model, old_digests, corpus, interactions)

    def _check_reversals(
        self, old_model: Recommender, digests: InputDigests, corpus: Corpus, reads: Interactions
    ) -> None:
        """Raise if the input would undo an edit or restore a removed read."""
        if len(edited_rows := digests.find_undone_edits(old_model, corpus)):
            first_id = old_model.corpus.ids[int(edited_rows[0])]
            raise InputError(
                f"The model in {self._directory} holds other versions of {len(edited_rows):,} "
                f"documents (first: {format_value(first_id)}), possibly from `ctm update`. Edit "
                "them in the input, train into another directory, or add --overwrite."
            )
        if restored_count := digests.count_restored_reads(old_model, corpus, reads):
            raise InputError(
                f"The input has {restored_count:,} reads that were removed from the model in "
                f"{self._directory}. Remove them from the input, or add --overwrite."
            )

    def save_model(self) -> str | None:
        """Transfer the old topic names to the fitted model, and save it.

        If that would lose data or names, save it in a new directory and return an error message.
        """
        self._directory.mkdir(parents=True, exist_ok=True)
        with lock_directory(self._directory):
            if self._read_data_file_names() != self._initial_data_files:
                return self._save_to_new_directory(
                    "Its documents or reads changed during training."
                )
            if lost_names := self._transfer_names():
                quoted_names = ", ".join(map(format_value, lost_names))
                reason = f"No new topic matches those named {quoted_names}."
                if not self._overwrite:
                    return self._save_to_new_directory(
                        f"{reason} --overwrite would discard those names."
                    )
                emit_warning(f"{reason} Those names are discarded.")
            self._model.save(self._directory)
            self._write_training_record()
        return None

    def _read_data_file_names(self) -> list[str]:
        file_names = read_file_names(self._directory)
        return sorted(
            file_name
            for entry, file_name in file_names.items()
            if entry.startswith(_DATA_ENTRY_PREFIXES)
        )

    def _write_training_record(self) -> None:
        """Record the data files, so that the next training can detect updates."""
        permissions = read_permissions(self._directory / MANIFEST_NAME)
        record_path = self._directory / TRAINING_RECORD_NAME
        with write_atomically(record_path, permissions, TEMPORARY_NAME) as file:
            record = {"files": self._read_data_file_names(), "input": asdict(self._input_digests)}
            file.write(json.dumps(record).encode())

    def _read_training_record(self) -> tuple[list[str] | None, InputDigests]:
        """Return the data files that `ctm train` last wrote, if any, and its input's digests."""
        with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
            record = json.loads((self._directory / TRAINING_RECORD_NAME).read_bytes())
            return record["files"], InputDigests(**record["input"])
        return None, InputDigests()

    def _transfer_names(self) -> list[str]:
        """Align the model with the saved topics if any has a name. Return the unmatched names."""
        try:
            old_topics = as_topics(self._directory)
        except InputError:  # There is no model, or it has no readable topics.
            return []
        names = [name for name in old_topics.names if name]
        model = self._model
        if not isinstance(model, TopicModel):
            return names
        if set(names) <= set(model.topics.names):
            return []
        with suppress(InputError):  # The vocabularies are disjoint.
            align_topics(model, old_topics)
        lost_names = [name for name in names if name not in model.topics.names]
        log_status(f"Transferred {len(names) - len(lost_names)} of {len(names)} topic names.")
        return lost_names

    def _save_to_new_directory(self, reason: str) -> str:
        """Save the model in a sibling of the destination, and return the error message."""
        destination = self._directory.resolve()
        sibling = tempfile.mkdtemp(prefix=f"{destination.name}.retrained-", dir=destination.parent)
        self._model.save(sibling)
        return (
            f"The model in {self._directory} was not replaced. {reason} The new model is saved in "
            f"{sibling}."
        )


def _describe_losses(
    old_model: LDA | Recommender, corpus: Corpus, interactions: Interactions | None
) -> list[str]:
    """Return a phrase for each type of data that `old_model` has and the new input lacks."""
    if isinstance(old_model, LDA) and old_model.settings["method"] != "gensim":
        return []  # Only the gensim method supports `update`.
    losses = []
    item_rows = corpus.index.find_rows(old_model.corpus.ids)
    is_missing = item_rows < 0
    if is_missing.any():
        first_id = old_model.corpus.ids[int(is_missing.argmax())]
        losses.append(f"{is_missing.sum():,} documents (first: {format_value(first_id)})")
    if isinstance(old_model, Recommender) and interactions is not None:
        missing_count = _count_missing_reads(old_model, item_rows, interactions)
        if missing_count:
            losses.append(f"{missing_count:,} reads or ratings")
    return losses


def _count_missing_reads(
    old_model: Recommender, item_rows: np.ndarray, interactions: Interactions
) -> int:
    """Count the old reads that `interactions` lacks, or whose rating or dislike it lacks.

    item_rows: (old_document_count,), each old document's row in the new corpus, or -1
    """
    history = old_model.history
    user_rows = interactions.users.find_rows(history.users.values)
    old_reads = pd.MultiIndex.from_arrays(
        [user_rows[get_row_indices(history.seen)], item_rows[history.seen.indices], history.ratings]
    )
    new_reads = pd.MultiIndex.from_arrays(
        [interactions.user_rows, interactions.item_rows, interactions.ratings.astype(np.float32)]
    )
    has_same_pair = old_reads.droplevel(2).isin(new_reads.droplevel(2))
    has_same_rating = old_reads.isin(new_reads)
    is_present = np.where(np.isnan(history.ratings), has_same_pair, has_same_rating)
    is_dislike = np.zeros(len(interactions), bool)
    if interactions.weights is not None:
        is_dislike = interactions.weights < 0
    has_same_dislike = old_reads.droplevel(2).isin(new_reads.droplevel(2)[is_dislike])
    is_present &= has_same_dislike | (history.values.dislikes == 0)
    return int((~is_present).sum())
