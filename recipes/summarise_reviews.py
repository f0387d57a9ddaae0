"""Summarize reviews: their topics, the sentiment toward each, and representative sentences.

    python recipes/summarise_reviews.py reviews.csv --positive good.txt --negative bad.txt

Without --positive and --negative, sentiment words are learned from the column `rating`.
"""

from pathlib import Path

import ctm_plugin as ctm
from ctm_plugin.cli import recipe, show


def main(
    reviews: Path,
    text: list[str] | None = None,
    lang: str = "en",
    positive: Path | None = None,
    negative: Path | None = None,
    num_topics: int | None = None,
) -> None:
    corpus = ctm.Corpus.read(reviews, text or "text", lang=lang)
    examples = None
    if not (positive or negative):
        examples = corpus.metadata.assign(text=list(corpus.texts))
    model = ctm.TopicSentiment(num_topics).fit(corpus, positive, negative, examples=examples)
    show(model.sentiment())
    opinions = model.opinions(n=1).query("sentiment != 'neutral'")
    show(opinions[["label", "sentiment", "text"]])


if __name__ == "__main__":
    recipe(main)
