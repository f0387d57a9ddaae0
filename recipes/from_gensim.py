"""Label the topics of an existing gensim LdaModel, and recommend with them.

    python recipes/from_gensim.py lda.gensim documents.csv --reads reads.csv

gensim saves pickles, which run code when loaded. Open only a model that you trust.
"""

from pathlib import Path

from gensim.models import LdaModel

import ctm_plugin as ctm
from ctm_plugin.cli import recipe, show


def main(
    gensim_model: Path,
    documents: Path,
    text: list[str] | None = None,
    lang: str = "en",
    reads: Path | None = None,
    model: Path | None = None,
) -> None:
    corpus = ctm.Corpus.read(documents, text or "text", lang=lang)
    lda = LdaModel.load(str(gensim_model))
    show(ctm.label_topics(lda, corpus, n=1))
    if reads:
        recommender = ctm.CTR(topics=lda).fit(corpus, reads)
        if model:
            recommender.save(model)
        show(recommender.recommend_all(n=1).head())


if __name__ == "__main__":
    recipe(main)
