"""Recommend articles to a user, with the reasons.

    python recipes/recommend_articles.py articles.csv reads.csv alice --text title --text abstract

The reads have the columns user and item, and an item is an article's `id`. --model saves the
model for `ctm explore`.
"""

from pathlib import Path

import ctm_plugin as ctm
from ctm_plugin.cli import recipe, show


def main(
    articles: Path,
    reads: Path,
    user: str,
    text: list[str] | None = None,
    lang: str = "en",
    model: Path | None = None,
    n: int = 10,
) -> None:
    corpus = ctm.Corpus.read(articles, text or "text", lang=lang)
    recommender = ctm.CTR().fit(corpus, reads)
    if model:
        recommender.save(model)

    recommendations = recommender.recommend(user, n)[["item", "title"]]
    reasons = recommender.reasons(recommendations.item, user=user)
    show(recommendations.assign(topics=reasons.labels, because_they_read=reasons.titles.str[0]))


if __name__ == "__main__":
    recipe(main)
