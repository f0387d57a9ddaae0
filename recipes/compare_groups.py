"""Compare groups' words for each topic, and plot their topic proportions over time.

    python recipes/compare_groups.py speeches.csv party year --only Democratic --only Republican

The second and third arguments name the metadata columns of the group and the time.
"""

from pathlib import Path

import ctm_plugin as ctm
from ctm_plugin.cli import recipe, show


def main(
    documents: Path,
    group: str,
    time: str,
    text: list[str] | None = None,
    lang: str = "en",
    only: list[str] | None = None,
    bins: str = "year",
    num_topics: int | None = None,
    plot: Path = Path("trends.html"),
) -> None:
    # Topics of unsplit speeches would mostly identify their speakers.
    corpus = ctm.Corpus.read(documents, text or "text", lang=lang).split("paragraphs")
    group_filter = {group: only} if only else None
    model = ctm.CPLSA(num_topics, views=group, only=group_filter).fit(corpus)
    show(model.compare(group, n=5))

    topic_trends = ctm.trends(model, f"{time}+{group}", bins=bins, only=group_filter)
    ctm.plots.save(ctm.plots.trends(topic_trends), plot)
    print(f"Saved each group's topic proportions over time to {plot}.")


if __name__ == "__main__":
    recipe(main)
