import pickle
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import ctm_plugin as ctm
from ctm_plugin.data.interactions import as_interactions
from ctm_plugin.data.links import as_internal_links

TITLES = ["Cats", "Dogs", "Fish", "Owls"]
TEXTS = ["cats purr softly", "dogs bark loudly", "fish swim quietly", "owls hunt nightly"]
READS = [("u1", 1), ("u2", 2), ("u2", 3)]
ID_NAMES = [
    "article_id",
    "paperId",
    "Doc ID",
    "docid",
    "doc",
    "pmid",
    "nr",
    "No.",
    "_id",
    "recipe_id",
    "uuid",
    "Unnamed: 0",
]

pytestmark = pytest.mark.filterwarnings("ignore::ctm_plugin.DataWarning")


def make_frame(**columns):
    return pd.DataFrame(columns | {"title": TITLES, "text": TEXTS})


def make_addition(**columns):
    return pd.DataFrame(columns | {"text": ["cats hunt quietly"]})


def get_read_titles(corpus, reads=READS, **options):
    return [corpus.titles[row] for row in as_interactions(reads, corpus.index, **options).item_rows]


@pytest.fixture(params=["frame", "csv", "parquet", "prepared", "pickled"])
def read_corpus(request, tmp_path):
    def read_frame(frame, **options):
        if request.param == "frame":
            return ctm.Corpus.from_frame(frame, **options)
        if request.param == "parquet":
            frame.to_parquet(tmp_path / "documents.parquet")
            return ctm.Corpus.read(tmp_path / "documents.parquet", **options)
        frame.to_csv(tmp_path / "documents.csv", index=False)
        if request.param == "csv":
            return ctm.Corpus.read(tmp_path / "documents.csv", **options)
        corpus = ctm.prepare_corpus(tmp_path / "documents.csv", tmp_path / "corpus", **options)
        return corpus if request.param == "prepared" else pickle.loads(pickle.dumps(corpus))

    return read_frame


@pytest.mark.parametrize("name", ID_NAMES)
def test_id_column_is_inferred_and_reported(name, read_corpus):
    with pytest.warns(ctm.DataWarning, match=f"ids come from the column '{name}'"):
        corpus = read_corpus(make_frame(**{name: [1, 2, 3, 4]}))
    assert corpus.ids == corpus.metadata[name].tolist() == [1, 2, 3, 4]
    assert get_read_titles(corpus) == ["Cats", "Dogs", "Fish"]


@pytest.mark.parametrize(
    ("name", "values", "items"),
    [
        ("lfd", [1, 2, 3, 4], [1, 2, 3]),
        ("编号", [4, 3, 2, 1], [1, 4]),
        ("lfd", [1, 3, 4, 5], [1, 2, 3, 5]),
        ("doi", ["10.1/a", "10.1/b", "10.1/c", "10.1/d"], ["10.1/b"]),
        ("author_id", [1, 2, 3, 4], [1, 2, 4]),
        ("article_id", [1, 2, 3, 3], [1, 2]),
        ("article_id", [1, 2, None, 4], [1, 2]),
    ],
)
def test_references_to_another_column_are_rejected(name, values, items, read_corpus):
    corpus = read_corpus(make_frame(**{name: values}))
    with pytest.raises(ctm.InputError, match=f"--id {name} "):
        as_interactions([("u1", item) for item in items], corpus.index)
    with pytest.raises(ctm.InputError, match=f"--id {name} "):
        as_internal_links([(items[0], item) for item in items], corpus.subset(slice(None)).index)


@pytest.mark.parametrize(
    "columns",
    [
        {"author_id": [1, 1, 2, 3]},
        {"author_id": [4, 3, 2, 1]},
        {"speech_id": [1, 1, 2, 2]},
        {"year": [2001, 2002, 2003, 2004]},
        {"price": [1, 2, 3, 4]},
        {"Unnamed: 0": [0, 1, 2, 3]},
    ],
)
def test_attributes_leave_row_numbers_as_ids(columns, read_corpus):
    with warnings.catch_warnings(action="error", category=ctm.DataWarning):
        corpus = read_corpus(make_frame(**columns))
        assert corpus.ids == [0, 1, 2, 3]
        assert get_read_titles(corpus) == ["Dogs", "Fish", "Owls"]


def test_evidence_for_row_numbers_is_accepted(read_corpus):
    with pytest.warns(ctm.DataWarning, match="'lfd' may hold ids"):
        corpus = read_corpus(make_frame(lfd=[1, 2, 3, 4]))
    assert get_read_titles(corpus, [("u1", 0), ("u1", 3)]) == ["Cats", "Owls"]
    assert get_read_titles(corpus, [("u1", 3)], is_fitted=True) == ["Owls"]


def test_row_number_reads_are_not_shifted_onto_an_inferred_column(read_corpus):
    corpus = read_corpus(make_frame(article_id=[1, 2, 3, 4]))
    with pytest.raises(ctm.InputError, match="--id row-number"):
        as_interactions([*READS, ("u3", 0)], corpus.index)


def test_two_plausible_id_columns_are_rejected(read_corpus):
    corpus = read_corpus(make_frame(doc_id=[1, 2, 3, 4], paper_id=[4, 3, 2, 1]))
    with pytest.raises(ctm.InputError, match="--id paper_id"):
        as_interactions(READS, corpus.index)


@pytest.mark.parametrize(
    ("id_column", "expected"),
    [("row-number", ["Dogs", "Fish", "Owls"]), ("doc_id", ["Cats", "Dogs", "Fish"])],
)
def test_explicit_id_column_is_accepted_without_warning(id_column, expected, read_corpus):
    with warnings.catch_warnings(action="error", category=ctm.DataWarning):
        frame = make_frame(doc_id=[1, 2, 3, 4], paper_id=[4, 3, 2, 1])
        assert get_read_titles(read_corpus(frame, id=id_column)) == expected


def test_metadata_passed_with_texts_is_checked():
    corpus = ctm.Corpus.from_texts(TEXTS, metadata={"article_id": [1, 2, 3, 4]})
    with pytest.raises(ctm.InputError, match="article_id"):
        as_interactions(READS, corpus.index)


@pytest.mark.parametrize(
    ("second_values", "expected"),
    [([5, 6, 7, 8], list(range(1, 9))), ([1, 2, 3, 4], list(range(8)))],
)
def test_id_column_must_be_unique_across_files(second_values, expected, tmp_path):
    make_frame(nr=[1, 2, 3, 4]).to_csv(tmp_path / "a.csv", index=False)
    make_frame(nr=second_values).to_csv(tmp_path / "b.csv", index=False)
    assert ctm.Corpus.read(tmp_path / "*.csv").ids == expected


@pytest.mark.parametrize("file_name", [None, "documents.parquet"])
@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(1, 5, name="id"),
        pd.RangeIndex(20, 0, -5, name="ref"),
        pd.RangeIndex(10, 14),
        pd.Index([7, 3, 9, 1]),
        pd.Index(list("abcd")),
        pd.Index(list("abcd"), name="slug"),
        pd.MultiIndex.from_arrays([[2000] * 4, [7, 3, 9, 1]], names=["year", "paper"]),
    ],
    ids=str,
)
def test_pandas_index_supplies_ids(index, file_name, tmp_path):
    frame = make_frame().set_axis(index)
    if file_name:
        frame.to_parquet(tmp_path / file_name)
    corpus = ctm.Corpus.read(tmp_path / file_name) if file_name else ctm.Corpus.from_frame(frame)
    is_residual = file_name is None and index.names == [None] and index.dtype.kind == "i"
    assert corpus.ids == ([0, 1, 2, 3] if is_residual else index.get_level_values(-1).tolist())


def test_id_column_takes_precedence_over_index(tmp_path):
    frame = make_frame(id=list("abcd")).iloc[[3, 0, 1]]
    frame.to_parquet(tmp_path / "documents.parquet")
    for corpus in (ctm.Corpus.from_frame(frame), ctm.Corpus.read(tmp_path / "documents.parquet")):
        assert corpus.ids == ["d", "a", "b"]
        assert list(corpus.metadata) == ["title"]


def test_filtered_frame_keeps_row_numbers_unless_reads_match_its_index():
    corpus = ctm.Corpus.from_frame(make_frame().set_axis([10, 20, 30, 40]))
    assert corpus.ids == [0, 1, 2, 3]
    assert as_interactions(READS, corpus.index).item_rows.tolist() == [1, 2, 3]
    with pytest.raises(ctm.InputError, match="--id index"):
        as_interactions([("u1", 10), ("u2", 30)], corpus.index)


def test_shuffled_index_is_ambiguous():
    corpus = ctm.Corpus.from_frame(make_frame().iloc[[2, 0, 3, 1]])
    with pytest.raises(ctm.InputError, match=r"--id index .*--id row-number"):
        as_interactions(READS, corpus.index)


def test_parquet_range_index_spans_batches_and_ignores_stale_metadata(tmp_path):
    index = pd.RangeIndex(1, 10_001, 2, name="id")
    frame = pd.DataFrame({"text": TEXTS * 1250}, index=index)
    frame.to_parquet(tmp_path / "all.parquet")
    parquet.write_table(pa.Table.from_pandas(frame).slice(4, 4), tmp_path / "slice.parquet")
    assert ctm.Corpus.read(tmp_path / "all.parquet").ids == list(index)
    assert ctm.Corpus.read(tmp_path / "slice.parquet").ids == [0, 1, 2, 3]


def test_reads_may_have_the_user_in_the_index(tmp_path):
    reads = pd.DataFrame({"item": [0, 2]}, index=pd.RangeIndex(7, 9, name="user"))
    reads.to_parquet(tmp_path / "reads.parquet")
    corpus = ctm.Corpus.from_frame(make_frame())
    for source in (reads, tmp_path / "reads.parquet"):
        assert list(as_interactions(source, corpus.index).users) == [7, 8]


def add_documents(corpus, documents):
    vectorizer = ctm.LDA(2, iterations=5).fit(corpus).topics.vectorizer
    return corpus.extended(vectorizer.build_additions(documents, None, None))


@pytest.mark.parametrize(
    ("columns", "options", "new_columns", "expected"),
    [
        ({"article_id": [1, 2, 3, 4]}, {}, {"article_id": [40]}, 40),
        ({"article_id": [1, 2, 3, 4]}, {}, {"id": [40]}, 40),
        ({"id": [1, 2, 3, 4]}, {}, {"paperId": [40]}, 40),
        ({"id": [1, 2, 3, 4]}, {}, {"year": [1999], "author_id": [7]}, 5),
        ({}, {}, {"article_id": [40]}, 40),
        ({"speech_id": [1, 1, 2, 2]}, {}, {"speech_id": [9]}, 4),
        ({"article_id": [1, 2, 3, 4]}, {"id": "row-number"}, {"article_id": [40]}, 4),
    ],
)
def test_added_document_gets_the_expected_id(
    columns, options, new_columns, expected, read_corpus, tmp_path
):
    corpus = read_corpus(make_frame(**columns), **options)
    addition = make_addition(**new_columns)
    addition.to_csv(tmp_path / "addition.csv", index=False)
    for source in (addition, tmp_path / "addition.csv"):
        assert add_documents(corpus, source).index.index(expected) == 4


@pytest.mark.parametrize(
    ("columns", "name", "value"),
    [
        ({"id": ["d1", "d2", "d3", "d4"]}, "kennung", "d9"),
        ({"id": [1, 2, 3, 4]}, "lfd", 40),
        ({"id": [1, 2, 3, 4]}, "doi", "10.1/a"),
        ({"id": [1, 2, 3, 4], "pmid": [11, 12, 13, 14]}, "pmid", 15),
    ],
)
def test_addition_with_unclear_id_column_is_rejected(columns, name, value, read_corpus):
    corpus = read_corpus(make_frame(**columns))
    with pytest.raises(ctm.InputError, match=f"--id {name} "):
        add_documents(corpus, make_addition(**{name: [value]}))


def test_annotate_uses_one_id_column_for_every_batch(tmp_path):
    model = ctm.LDA(2, iterations=5).fit(ctm.Corpus.from_texts(TEXTS))
    path = tmp_path / "documents.parquet"
    frame = pd.DataFrame({"article_id": np.arange(1, 4001), "text": TEXTS * 1000})
    frame.to_parquet(path)
    assert pd.concat(ctm.annotate_batches(model, path))["id"].tolist() == list(range(1, 4001))
    frame.loc[3000, "article_id"] = 3000
    frame.to_parquet(path)
    with pytest.raises(ctm.InputError, match=r"row 2001.*--id article_id"):
        list(ctm.annotate_batches(model, path))


def test_fitted_model_keeps_accepting_row_numbers():
    corpus = ctm.Corpus.from_frame(make_frame(lfd=[1, 2, 3, 4]))
    model = ctm.CTR(2).fit(corpus, [*READS, ("u1", 0)]).add_reads([("u3", 3)])
    assert model.history.seen[[2]].indices.tolist() == [3]


def test_metadata_passed_with_counts_is_checked():
    metadata = {"article_id": [1, 2, 3, 4]}
    corpus = ctm.Corpus.from_counts(np.eye(4, dtype=int), TITLES, metadata=metadata)
    with pytest.raises(ctm.InputError, match="article_id"):
        as_interactions(READS, corpus.index)
