"""The commands that list, label, align and export topics."""

import numpy as np

import ctm_plugin as ctm
from tests import synthetic_data


def test_topics_are_labeled_with_the_themes_phrases(check_output, ctr):
    table = check_output("topics model -n 3", ctr.topics.summary(3))
    assert sorted(table.label) == sorted(synthetic_data.PHRASES.values())


def test_top_words_belong_to_the_topics_theme(check_output, ctr):
    topic = synthetic_data.find_topic(ctr, "law")
    table = check_output(f"top-words model --topic {topic} -n 4", ctr.top_words(topic, 4))
    assert set(table.word) <= {*synthetic_data.THEMES["law"].split(), "supreme", "court"}


def test_trace_matches_python(check_output, ctr):
    check_output("trace model", ctr.trace)


def test_label_lists_labels_and_alternatives(read_output, ctr):
    table = read_output("label model")
    assert table.label.tolist() == ctr.topics.labels
    assert table.alternatives.tolist() == ["; ".join(phrases[1:]) for phrases in ctr.topics.phrases]


def test_name_is_saved_and_survives_relabeling(read_output):
    assert read_output("label model --topic 1 --name", "My topic").label.tolist() == ["My topic"]
    expected = ctm.load("model")
    expected.relabel(order=0, n=2)
    assert read_output("label model --corpus docs.csv --order 0 -n 2").label[1] == "My topic"
    assert ctm.load("model").topics.phrases == expected.topics.phrases
    assert set(read_output("documents model --topic 1").label) == {"My topic"}


def test_exported_topics_can_be_renamed_but_not_relabeled(run_command, run_successfully, ctr):
    run_successfully("export model exported")
    run_successfully("label exported --topic 2 --name Renamed")
    topics = ctm.load("exported")
    assert type(topics) is ctm.Topics
    assert topics.labels[2] == "Renamed"
    np.testing.assert_array_equal(topics.get_topics(), ctr.get_topics())
    result = run_command("label exported --relabel")
    assert result.status == 2
    assert "'topics'" in result.err


def test_align_copies_numbers_and_names(run_successfully, read_output):
    run_successfully("label model --topic 1 --name Renamed")
    earlier = ctm.load("model")
    retrained = ctm.LDA(4, random_state=7).fit(earlier.corpus)
    ctm.align_topics(retrained, earlier)
    retrained.rename(1, "")
    retrained.renumber([3, 2, 1, 0])
    retrained.save("new")
    assert read_output("align new model").was.tolist() == [3, 2, 1, 0]
    assert ctm.load("new").topics.labels == earlier.topics.labels
