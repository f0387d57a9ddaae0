"""Find reviewers for a submission, excluding its authors and their co-authors.

    python recipes/find_reviewers.py papers.csv submission.txt --author "An Author"

The papers have a column `authors`: lists, or names separated by semicolons.
"""

from pathlib import Path

import ctm_plugin as ctm
from ctm_plugin.cli import recipe, show


def main(
    papers: Path,
    submission: Path,
    text: list[str] | None = None,
    lang: str = "en",
    author: list[str] | None = None,
    num_topics: int | None = None,
    n: int = 10,
) -> None:
    submission_text = submission.read_text("utf-8-sig")
    corpus = ctm.Corpus.read(papers, text or "text", lang=lang)
    model = ctm.AuthorTopic(num_topics).fit(corpus)
    reviewers = model.reviewers(submission_text, author, n).drop(columns="score")
    topic_labels = [model.profile(name, 2).label.tolist() for name in reviewers.author]
    show(reviewers.assign(writes_on=topic_labels))


if __name__ == "__main__":
    recipe(main)
