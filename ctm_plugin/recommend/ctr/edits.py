"""Applying an edit of documents to CTR's side information."""

from dataclasses import replace

import numpy as np

from ctm_plugin.data import EmbeddingsLike, PairsLike
from ctm_plugin.recommend.ctr.side_information import SideInformation
from ctm_plugin.recommend.edits import Edit


def edit_side_information(
    previous: SideInformation,
    edit: Edit,
    links: PairsLike | None,
    embeddings: EmbeddingsLike | None,
) -> SideInformation:
    """Return the information after `edit`. `links` are added to the previous ones."""
    has_new_text = edit.find_changed_texts().any()
    if embeddings is None and previous.embeddings is not None and not has_new_text:
        embeddings = previous.embeddings[edit.rows]
    extended = previous.append_documents(
        edit.corpus.extended(edit.revisions), np.nan, links, embeddings
    )
    edited = extended.select_documents(edit.get_source_rows())
    return replace(
        edited,
        published=np.where(np.isnan(edited.published), previous.published, edited.published),
        # Links name documents by id, and the ids belong to the original rows.
        links=extended.select_documents(np.arange(len(edit.corpus))).links,
    )
