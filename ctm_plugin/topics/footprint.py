"""The peak memory of a whole fit, labeling included, estimated before its first stage."""

from typing import NamedTuple

from ctm_plugin.data import Corpus
from ctm_plugin.numerics import LANES
from ctm_plugin.topics.labels.labeler import estimate_passage_count
from ctm_plugin.utils import require_memory

_LABELING_WORD_MATRICES = 3  # the topics, their padded copy, and the labeler's normalized copy


class Footprint(NamedTuple):
    """The number of float32 rows of num_topics values that a fit holds at its peak.

    tests/topics/test_footprint.py compares these figures with each model's allocations.
    """

    rows_per_word: float
    rows_per_document: float  # without `doc_topics`, which is memory-mapped when large
    rows_per_topic: float = 0  # the float64 systems of a least-squares or Newton step
    extra_rows: float = 0

    def add_rows(self, row_count: float) -> "Footprint":
        """Return the footprint with `row_count` more rows, such as those of users or authors."""
        return self._replace(extra_rows=self.extra_rows + row_count)

    def exclude_documents(self) -> "Footprint":
        """Return the footprint on the driver of a cluster whose workers hold the documents."""
        return self._replace(rows_per_document=0)

    def check_memory(self, corpus: Corpus, num_topics: int, word_count: int) -> None:
        """Raise InputError if a fit over word_count words would run out of memory."""
        row_bytes = 4 * (num_topics + LANES - 1)
        word_rows = max(self.rows_per_word, _LABELING_WORD_MATRICES) * word_count
        document_rows = self.rows_per_document * len(corpus)
        # Labeling maps its passages' proportions after the fit has released its document rows.
        mapped_rows = len(corpus) + max(estimate_passage_count(corpus) - document_rows, 0)
        other_rows = self.rows_per_topic * num_topics + self.extra_rows
        require_memory(
            row_bytes * (word_rows + document_rows + other_rows),
            f"Lower num_topics (--num-topics) from {num_topics:,}, "
            "or the vocabulary size with keep_n (--keep-n).",
            mapped_bytes=row_bytes * mapped_rows,
        )


GIBBS_FOOTPRINT = Footprint(rows_per_word=6, rows_per_document=2)
GIBBS_DRIVER_FOOTPRINT = Footprint(8, 0)  # the driver also holds the last merge and its changes
GENSIM_FOOTPRINT = Footprint(7, 0)
PLSA_FOOTPRINT = Footprint(10, 2.5)
RTM_FOOTPRINT = Footprint(5, 7, rows_per_topic=10)
AUTHOR_TOPIC_FOOTPRINT = Footprint(5, 2)
LINK_OFFSETS_FOOTPRINT = Footprint(3, 9, rows_per_topic=12)
CTR_FOOTPRINT = Footprint(8.5, 9, rows_per_topic=12)
CTPF_FOOTPRINT = Footprint(8.5, 8)
ROWS_PER_USER = 3.5
ROWS_PER_AUTHOR = 3
ROWS_PER_PAIR = 7  # RTM, for each pair in its logistic regression
ROWS_PER_NODE = 7  # NetPLSA
ROWS_PER_VIEW_WORD = 8  # CPLSA, for each word that occurs in each view
