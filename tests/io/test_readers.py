"""Every format yields the same corpus, and every invalid file a specific error."""

import gzip
import io
import pickle
import sys
import zipfile

import pytest
import spacy
from spacy.tokens import DocBin

import ctm_plugin as ctm
from ctm_plugin.io.readers import read_table
from ctm_plugin.io.table import MissingColumnError
from tests import synthetic_data

FRAME = synthetic_data.make_documents(12).assign(id=["007", "NA", "1e5", "1" * 20, *"abcdefgh"])
FRAME.loc[5, "text"] = None
WRITE_FUNCTIONS = {
    "t.tsv.xz": lambda path: FRAME.to_csv(path, sep="\t", index=False),
    "t.csv.zip": lambda path: FRAME.to_csv(path, index=False),
    "t.txt": lambda path: FRAME.to_csv(path, sep="|", index=False),
    "t.jsonl.bz2": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.json": lambda path: FRAME.to_json(path, orient="records", indent=1),
    "wrapped.json": lambda path: path.write_text(f'{{"data": {FRAME.to_json(orient="records")}}}'),
    "t.parquet": FRAME.to_parquet,
    "t.xlsx": lambda path: FRAME.rename(columns=str.upper).to_excel(
        path, index=False, startrow=2, startcol=1
    ),
}


@pytest.mark.parametrize("name", WRITE_FUNCTIONS)
def test_table_formats_yield_the_same_corpus(name, tmp_path):
    WRITE_FUNCTIONS[name](tmp_path / name)
    actual = ctm.Corpus.read(tmp_path / name)
    expected = ctm.Corpus.from_frame(FRAME)
    assert actual.ids == expected.ids
    assert list(actual.texts) == list(expected.texts)
    assert list(actual) == list(expected)
    assert actual.metadata.to_numpy().tolist() == expected.metadata.to_numpy().tolist()


def test_directory_has_one_document_per_file(corpus, tmp_path):
    (tmp_path / "inner").mkdir()
    for row, text in enumerate(corpus.texts):
        (tmp_path / "inner" / f"{row:03}.TXT").write_text(text)
    actual = ctm.Corpus.read(tmp_path)
    assert list(actual) == list(corpus)
    assert actual.ids[7] == "inner/007"
    assert set(actual.metadata["folder"]) == {"inner"}


def test_plain_text_has_one_document_per_line(corpus, tmp_path):
    path = tmp_path / "lines.txt.gz"
    path.write_bytes(gzip.compress("\r\n\r\n".join(corpus.texts).encode()))
    assert list(ctm.Corpus.read(path)) == list(corpus)


def test_docbin_yields_the_same_words_and_counts_as_text(corpus, tmp_path):
    DocBin(docs=spacy.blank("en").pipe(corpus.texts)).to_disk(tmp_path / "docs.spacy")
    actual = ctm.Corpus.read(tmp_path / "docs.spacy")
    assert actual.words == corpus.words
    assert list(actual) == list(corpus)


def test_format_of_standard_input_is_detected(corpus, monkeypatch):
    frame = synthetic_data.make_documents()
    contents = ["\n".join(frame.text), frame.to_csv(), frame.to_json(orient="records", lines=True)]
    for content in contents:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
        assert list(ctm.Corpus.read("-")) == list(corpus)


def test_columns_are_read_as_text_ids_and_typed_metadata(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("doi;title;abstract;year;zip\nNA;Café;cats;1999;007\n1e5;;;;12\n", "cp1252")
    corpus = ctm.Corpus.read(path, text=["title", "abstract"], id="doi", encoding="cp1252")
    assert corpus.ids == ["NA", "1e5"]
    assert list(corpus.texts) == ["Café\n\ncats", ""]
    assert corpus.words == ["café", "cats"]
    assert corpus.metadata.iloc[0].tolist() == ["Café", 1999, "007"]


@pytest.mark.parametrize("name", ["t.csv.zip", "t.json", "t.parquet", "t.xlsx", "t.tsv.xz"])
def test_truncated_file_error_names_the_file(name, tmp_path):
    path = tmp_path / name
    WRITE_FUNCTIONS[name](path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ctm.InputError, match=name):
        ctm.Corpus.read(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"id,body\n1,a", "no column 'text'. Its columns are: 'id', 'body'"),
        ("t.csv", b"id,text\n1,a\n2,b,c", "line 3: 3 fields"),
        ("t.csv", b'id,text\n1,"a\n2,b', "line 2: a quoted field"),
        ("t.csv", b"id,text\n1,a\n2,caf\xe9 x", "line 3.*--encoding"),
        ("t.csv", b"id,text\n1,cats\n1,dogs", "line 3: duplicate document id '1'"),
        ("t.csv", b"id,text,text\n1,a,b", "two columns"),
        ("t.csv", b"id,text\n", "no documents"),
        ("t.csv", b"\n\n", "empty"),
        ("t.csv", b"id,text\n1,the of 12", "vocabulary is empty"),
        ("t.csv.gz", gzip.compress(b"id,text\n" + b"1,a\n" * 99)[:-9], "archive is truncated"),
        ("t.jsonl", b'{"text": "a"}\n{"text": ', "line 2: not valid JSON"),
        ("t.jsonl", b"[" * 100_000, "line 1"),
        ("t.ldac", b"1 0:1", "--vocabulary"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_file_error_names_the_cause(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ctm.InputError, match=message):
        ctm.Corpus.read(tmp_path / name)


def test_zip_archive_must_contain_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.csv", "text")
        archive.writestr("b.csv", "text")
    with pytest.raises(ctm.InputError, match="2 files"):
        ctm.Corpus.read(tmp_path / "two.zip")


def test_missing_column_error_survives_pickling(tmp_path):
    (tmp_path / "t.csv").write_text("id,body\n1,a")
    with pytest.raises(MissingColumnError) as raised:
        read_table(tmp_path / "t.csv", ["text"])
    restored = pickle.loads(pickle.dumps(raised.value))
    assert str(restored) == str(raised.value)
    assert restored.columns == ["id", "body"]
