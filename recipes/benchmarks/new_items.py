"""Measure how often CTR recommends new articles of citeulike-a-abstracts, as they gain a reader."""

import copy

import pandas as pd
import typer
from harness import DataDirectory, report_figures
from loaders import load_corpus, load_interactions
from splits import sample_test_mask

import ctm_plugin as ctm

NEW_ITEM_FRACTION = 0.05
LIST_LENGTH = 10
ONE_WORD_DOCUMENT_COUNT = 20


def compute_slot_share(model: ctm.CTR, items: pd.Series) -> float:
    """Return the fraction of all users' recommendations that are among `items`."""
    return model.recommend_all(LIST_LENGTH).item.isin(items).mean()


def report_one_word_documents(model: ctm.CTR) -> None:
    """Report how many lists a document of one topic's top word enters, beside the mean document."""
    top_words = model.top_words(n=1).word.drop_duplicates().head(ONE_WORD_DOCUMENT_COUNT)
    ids = [f"one-word-{word}" for word in top_words]
    extended = copy.deepcopy(model).add_documents(top_words.tolist(), ids=ids)
    items = extended.recommend_all(LIST_LENGTH).item
    list_counts = items.value_counts().reindex(ids, fill_value=0)
    report_figures(
        "lists that a document enters",
        one_word_mean=list_counts.mean(),
        one_word_max=list_counts.max(),
        all_documents_mean=len(items) / len(extended.corpus),
    )


def main(data: DataDirectory, num_topics: int = 200, seed: int = 0) -> None:
    directory = data / "citeulike-a-abstracts"
    corpus = load_corpus(directory, ["title", "text"])
    lda = ctm.LDA(num_topics).fit(corpus)
    users, item_rows = load_interactions(directory).nonzero()
    reads = pd.DataFrame({"user": users, "item": corpus.index.get_ids(item_rows)})
    is_new = sample_test_mask(len(corpus), NEW_ITEM_FRACTION, seed)[item_rows]
    old_reads = reads[~is_new]
    first_reads = reads[is_new].sample(frac=1, random_state=seed).drop_duplicates("item")
    new_items = first_reads.item

    unread = ctm.CTR(topics=lda).fit(corpus, old_reads)
    live = copy.deepcopy(unread).add_reads(first_reads)
    retrained = ctm.CTR(topics=lda).fit(corpus, pd.concat([old_reads, first_reads]))
    shares = {
        "unread": compute_slot_share(unread, new_items),
        "one_reader_live": compute_slot_share(live, new_items),
        "one_reader_retrained": compute_slot_share(retrained, new_items),
    }
    report_figures("new items' share of slots", **shares, share_of_reads=is_new.mean())

    erased = retrained.remove(users=first_reads.user.unique().tolist())
    report_figures(
        "erasing their only readers",
        before=shares["one_reader_retrained"],
        after=compute_slot_share(erased, new_items),
    )
    report_one_word_documents(unread)


if __name__ == "__main__":
    typer.run(main)
