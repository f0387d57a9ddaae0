"""The parameters of a set of topics: their values, selection and saved entries."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ctm_plugin.data import Vectorizer
from ctm_plugin.numerics import pad_array, select_top_k
from ctm_plugin.storage import Archive, EntryGroup
from ctm_plugin.text import TokenizerConfig
from ctm_plugin.utils import as_list, check_integer

type TopicSelection = int | Iterable[int] | None
"""One topic number, several, or None for all."""

_LABEL_WORD_COUNTS = (3, 4, 5, 6)


@dataclass(eq=False, repr=False)
class TopicParameters:
    """The state of `Topics`, which describes each attribute. Inference and tables read it."""

    words: list[str]
    word_topics: np.ndarray
    alpha: np.ndarray
    eta: float
    sizes: np.ndarray
    num_documents: int
    rule: TokenizerConfig
    names: list[str]
    phrases: list[list[str]]
    background: np.ndarray | None = None

    @classmethod
    def from_counts(
        cls,
        words: list[str],
        counts: np.ndarray,
        alpha: ArrayLike,
        eta: float | np.ndarray,
        num_documents: int,
        rule: TokenizerConfig,
    ) -> Self:
        """Build unlabeled topics from expected `counts` of shape (word_count, num_topics)."""
        word_topics = np.add(counts, eta, dtype=np.float32, order="C")
        word_topics /= word_topics.sum(axis=0, dtype=np.float64).astype(np.float32)
        num_topics = counts.shape[1]
        return cls(
            words=words,
            word_topics=word_topics,
            alpha=np.array(alpha, np.float64),
            eta=float(np.mean(eta)),
            sizes=counts.sum(axis=0, dtype=np.float64),
            num_documents=int(num_documents),
            rule=rule,
            names=[""] * num_topics,
            phrases=[[] for _ in range(num_topics)],
        )

    @property
    def num_topics(self) -> int:
        """The number of topics."""
        return len(self.alpha)

    @cached_property
    def labels(self) -> list[str]:
        """Each topic's unique label: the user's name for it, its best phrase, or its top words."""
        labels = list(self.names)
        used_labels = set(self.names)
        for topic, indices in enumerate(self.find_top_words(max(_LABEL_WORD_COUNTS)).tolist()):
            if labels[topic]:
                continue
            words = [self.words[index] for index in indices]
            word_lists = [", ".join(words[:word_count]) for word_count in _LABEL_WORD_COUNTS]
            candidates = [*self.phrases[topic], *word_lists, f"{word_lists[-1]} ({topic})"]
            labels[topic] = next(
                (label for label in candidates if label not in used_labels), candidates[-1]
            )
            used_labels.add(labels[topic])
        return labels

    @cached_property
    def vectorizer(self) -> Vectorizer:
        """Counts new text as the training text was counted."""
        return Vectorizer(self.words, self.rule)

    @property
    def background_weights(self) -> np.ndarray:
        """`background`, or zeros if there is none."""
        return np.zeros(len(self.words), np.float32) if self.background is None else self.background

    @cached_property
    def padded_parameters(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`word_topics`, `alpha` and positive background weights, as the kernels take them."""
        background = self.background_weights + np.float32(1e-30)
        return pad_array(self.word_topics), pad_array(self.alpha), background

    def check_indices(self, topic: TopicSelection = None) -> np.ndarray:
        """Return the validated numbers of the selected topics."""
        if topic is None:
            return np.arange(self.num_topics)
        last = self.num_topics - 1
        return np.array(
            [check_integer("topic", index, 0, last) for index in as_list(topic)], np.int64
        )

    def find_top_words(self, n: int, topic: TopicSelection = None) -> np.ndarray:
        """Return the indices of the `n` most probable words, one row per selected topic."""
        probabilities = self.word_topics.T[self.check_indices(topic)]
        return select_top_k(probabilities, check_integer("n", n))[0]

    def with_changes(self, **changes: Any) -> Self:
        """Return a copy with these attributes replaced. It shares arrays, but not `names`."""
        return replace(self, **{"names": list(self.names), **changes})

    def reorder_topics(self, order: np.ndarray) -> Self:
        """Return the topics with topic `order[k]` as number k."""
        return self.with_changes(
            word_topics=self.word_topics.take(order, axis=1),
            alpha=self.alpha[order],
            sizes=self.sizes[order],
            names=[self.names[topic] for topic in order],
            phrases=[self.phrases[topic] for topic in order],
        )

    def select_words(self, word_indices: np.ndarray) -> Self:
        """Return the topics over a subset of the vocabulary, renormalized."""
        word_topics = self.word_topics[word_indices]
        masses = word_topics.sum(axis=0, dtype=np.float64)
        return self.with_changes(
            words=[self.words[index] for index in word_indices.tolist()],
            word_topics=word_topics / masses.astype(np.float32),
            sizes=self.sizes * masses,
            background=self.background_weights[word_indices],
        )

    def to_entries(self) -> EntryGroup:
        """Return the entries that a saved model holds under "topics"."""
        about = {
            "eta": self.eta,
            "num_documents": self.num_documents,
            "rule": self.rule.to_json(),
            "names": self.names,
            "phrases": self.phrases,
        }
        return EntryGroup(
            words=self.words,
            word_topics=self.word_topics,
            alpha=self.alpha,
            sizes=self.sizes,
            about=about,
            background=self.background_weights,
        )

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        """Read the topics of any saved model."""
        group = archive / "topics"
        words = group.read_json("words")
        about = group.read_json("about")
        num_topics = len(about["names"])
        return cls(
            words=words,
            word_topics=group.read_array("word_topics", np.float32, len(words), num_topics),
            alpha=group.read_array("alpha", np.float64, num_topics),
            eta=about["eta"],
            sizes=group.read_array("sizes", np.float64, num_topics),
            num_documents=about["num_documents"],
            rule=TokenizerConfig.from_json(about["rule"]),
            names=about["names"],
            phrases=about["phrases"],
            background=group.read_array("background", np.float32, len(words)),
        )

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self)
        return {field.name: state[field.name] for field in fields(self)}
