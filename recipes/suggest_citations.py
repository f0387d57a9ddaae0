"""Suggest what a draft should cite.

    python recipes/suggest_citations.py papers.csv citations.csv draft.txt --text abstract

The citations have the columns source and target, each a paper's `id`.
"""

from pathlib import Path

import ctm_plugin as ctm
from ctm_plugin.cli import recipe, show


def main(
    papers: Path,
    citations: Path,
    draft: Path,
    text: list[str] | None = None,
    lang: str = "en",
    n: int = 10,
) -> None:
    draft_text = draft.read_text("utf-8-sig")
    corpus = ctm.Corpus.read(papers, text or "text", lang=lang)
    model = ctm.LinkOffsets().fit(corpus, citations)
    show(model.suggest_links(text=draft_text, n=n).drop(columns="source"))


if __name__ == "__main__":
    recipe(main)
