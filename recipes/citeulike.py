"""Run the CiteULike study of Wang and Blei (2011) on the data set's unmodified public files.

    python recipes/citeulike.py DIRECTORY

DIRECTORY contains mult.dat (LDA-C counts), vocabulary.dat (one word per line) and users.dat (one
line per user: the number of articles, then their indices).
"""

from pathlib import Path

import ctm_plugin as ctm
from ctm_plugin.cli import recipe, show


def read_interactions(path: Path) -> list[tuple[int, str]]:
    """Return the (user, article) pairs of a users.dat file."""
    reads = []
    for user, line in enumerate(path.read_text("utf-8-sig").rstrip().splitlines()):
        article_count, *articles = line.split() or ["0"]
        if article_count != str(len(articles)):
            raise ctm.InputError(
                f"{path}, line {user + 1}: the first field must be the number of articles, "
                f"{len(articles)}; got {article_count!r}."
            )
        reads += [(user, article) for article in articles]
    return reads


def main(directory: Path, num_topics: int | None = None, folds: int = 5) -> None:
    corpus = ctm.Corpus.read(directory / "mult.dat", vocabulary=directory / "vocabulary.dat")
    reads = read_interactions(directory / "users.dat")
    metrics = ctm.evaluate_recommender(
        corpus, reads, n=[20, 100, 200], folds=folds, num_topics=num_topics
    )
    show(metrics)


if __name__ == "__main__":
    recipe(main)
