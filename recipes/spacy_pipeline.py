"""Add topics to a spaCy pipeline, and package it for pip.

    python recipes/spacy_pipeline.py documents.csv packages --base en_core_web_sm

The package contains the topics, but no documents. Building it needs `pip install build`.
"""

import tempfile
from pathlib import Path

import spacy
from spacy.cli.package import package

import ctm_plugin as ctm
from ctm_plugin.cli import recipe, show


def main(
    documents: Path,
    packages: Path,
    text: list[str] | None = None,
    base: str = "blank:en",
    name: str = "topics",
    num_topics: int | None = None,
    force: bool = False,
) -> None:
    nlp = spacy.load(base)
    corpus = ctm.Corpus.read(documents, text or "text", lang=nlp.lang)
    lda = ctm.LDA(num_topics).fit(corpus)
    show(lda.topics.summary(6))

    nlp.add_pipe("ctm_topics").set_model(lda)
    packages.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as directory:
        nlp.to_disk(directory)
        package(Path(directory), packages, name=name, version="1.0.0", force=force, silent=False)


if __name__ == "__main__":
    recipe(main)
