"""The commands that annotate and find documents."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from tests import synthetic_data


@pytest.mark.parametrize("num_topics", [4, 6], ids=["pandas", "kernel"])
def test_annotation_csv_has_exact_proportions(run_successfully, corpus, num_topics):
    lda = ctm.LDA(num_topics, iterations=20).fit(corpus)
    lda.rename(0, 'A "quoted", label')
    lda.topics.save("exported")
    run_successfully("annotate exported docs.csv --output annotations.csv")
    table = pd.read_csv("annotations.csv")
    expected = lda.transform(corpus)
    assert table.id.tolist() == corpus.ids
    assert table.label.tolist() == [lda.topics.labels[topic] for topic in expected.argmax(axis=1)]
    np.testing.assert_array_equal(table.filter(like="topic_").to_numpy(np.float32), expected)


def test_annotate_reads_the_training_columns(run_successfully, read_output):
    documents = synthetic_data.make_documents().rename(columns={"id": "doi"}).assign(title="")
    documents.to_csv("titled.csv", index=False)
    run_successfully("train lda titled.csv new --text title --text text --id doi --num-topics 4")
    Path("new.csv").write_text("doi,title,text\nx,guitar and piano,\n")
    table = read_output("annotate new new.csv")
    assert table[["id", "label"]].to_numpy().tolist() == [["x", "string quartet"]]
    # docs.csv has neither a title nor a doi column.
    expected_labels = documents.theme.map(synthetic_data.PHRASES).tolist()
    assert read_output("annotate new docs.csv").label.tolist() == expected_labels


def test_top_documents_belong_to_the_topics_theme(check_output, ctr):
    topic = synthetic_data.find_topic(ctr, "music")
    table = check_output(f"documents model --topic {topic} -n 3", ctr.top_documents(topic, 3))
    assert [synthetic_data.get_theme(item) for item in table.id] == ["music"] * 3


def test_search_finds_an_id(check_output, ctr):
    assert check_output("search model --query d159", ctr.search("d159")).id.tolist() == ["d159"]


@pytest.mark.parametrize(
    ("options", "arguments"), [("--text comet", {"text": "comet"}), ("--id d0", {"id": "d0"})]
)
def test_similar_documents_share_the_theme(check_output, ctr, options, arguments):
    table = check_output(f"similar model {options} -n 4", ctr.similar(n=4, **arguments))
    assert [synthetic_data.get_theme(item) for item in table.id] == ["space"] * 4
