"""Delimited text and JSON Lines, with values that need quoting or escaping."""

import csv
import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from ctm_plugin.io.readers import read_table

FRAGMENTS = ["word", "é", " ", ",", ";", "\t", "|", '"', "\n", "NA", "007", "中"]


def make_random_rows(rng):
    return [
        [f"{row:03}", "x" + "".join(rng.choice(FRAGMENTS, rng.integers(8)))]
        for row in range(rng.integers(1, 9))
    ]


def format_in_random_dialect(rows, rng):
    delimiter = str(rng.choice(list(",;\t|")))
    newline = str(rng.choice(["\n", "\r\n", "\r"]))
    byte_order_mark = rng.choice(["", "\ufeff"])
    preamble = rng.choice(["", f"sep={delimiter}\n", "My export\n\n", "Text\n"])
    stream = io.StringIO()
    stream.write(byte_order_mark + preamble.replace("\n", newline))
    writer = csv.writer(stream, delimiter=delimiter, lineterminator=newline, quoting=csv.QUOTE_ALL)
    writer.writerow([rng.choice(["id", "ID", " Id "]), rng.choice(["text", "Text "])])
    blank_rows = [[], ["", ""]]
    for row in rows:
        writer.writerows([row, *blank_rows[: rng.integers(3)]])
    return stream.getvalue()


@pytest.mark.parametrize("seed", range(60))
def test_delimited_rows_do_not_depend_on_the_dialect(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = make_random_rows(rng)
    content = format_in_random_dialect(rows, rng).encode()
    path = tmp_path / rng.choice(["t.csv", "T.CSV.GZ"])
    path.write_bytes(gzip.compress(content) if path.suffix == ".GZ" else content)
    table = read_table(path, ["text"])
    assert [list(row) for row in zip(table["id"], table["text"], strict=True)] == rows


def test_field_may_exceed_spacys_length_limit(tmp_path):
    pd.DataFrame({"text": ["the comet, " * 120_000]}).to_csv(tmp_path / "t.csv")
    assert ctm.Corpus.read(tmp_path / "t.csv", no_above=1)[0] == [(0, 120_000)]


@pytest.mark.parametrize("seed", range(10))
def test_json_lines_with_optional_fields_stay_aligned(seed, tmp_path):
    rng = np.random.default_rng(seed)
    records = [
        {"id": id, "text": text} | ({"tag": 1} if rng.random() < 0.5 else {})
        for id, text in make_random_rows(rng)
    ]
    (tmp_path / "t.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    names = {name for record in records for name in record}
    expected = {name: [record.get(name) for record in records] for name in names}
    assert read_table(tmp_path / "t.jsonl", ["text"]).columns == expected


def test_json_nesting_is_limited(tmp_path):
    line = '{"text": "cat", "x": ' + "[" * 60 + "]" * 60 + "}\n"
    (tmp_path / "deep.jsonl").write_text(line * 2)
    with pytest.raises(ctm.InputError, match="line 1: nested past"):
        ctm.Corpus.read(tmp_path / "deep.jsonl")
