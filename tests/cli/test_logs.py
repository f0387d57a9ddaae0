"""The options that describe a log of reads, and a recommender's side information."""

from pathlib import Path

import numpy as np
import pytest

import ctm_plugin as ctm
from tests import synthetic_data

LOG_OPTIONS = (
    "--user-column who --item-column what --time-column when --event-column how "
    "--event-weights view=1,save=4,hide=-1"
)


@pytest.fixture
def log(run_command):
    reads = synthetic_data.make_reads()
    frame = reads.set_axis(["who", "what"], axis=1).assign(when=range(len(reads)), how="view")
    frame.loc[0, "how"] = "save"
    frame.to_csv("log.csv", index=False)
    return frame


@pytest.mark.parametrize("kind", ["ctr", "ctpf"])
def test_training_and_its_guard_use_the_named_columns(run_command, run_successfully, log, kind):
    train_command = f"train {kind} docs.csv new --num-topics 4 --reads log.csv {LOG_OPTIONS}"
    run_successfully(train_command)
    history = ctm.load("new").history
    assert history.confidences[history.times == 0].tolist() == [2]

    line = f"{log.who[1]},{log.what[1]},9999,hide\n"
    Path("hide.csv").write_text(f"who,what,when,how\n{line}")
    run_successfully(f"add new --reads hide.csv {LOG_OPTIONS}")
    assert ctm.load("new").history.confidences.min() == -1
    assert "1 reads or ratings that the input lacks" in run_command(train_command).err
    Path("log.csv").write_text(Path("log.csv").read_text() + line)
    run_successfully(train_command)


def test_evaluation_uses_the_named_columns(read_output, log):
    log.assign(when=np.random.default_rng(0).permutation(len(log))).to_csv("log.csv", index=False)
    table = read_output(
        f"evaluate recommender docs.csv --num-topics 4 --reads log.csv {LOG_OPTIONS}"
    )
    assert "CTR" in set(table.model)


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("add model --reads log.csv", "--user-column"),
        ("add model --reads log.csv --event-weights view=often", "'often' for 'view'"),
        (f"add model --reads log.csv {LOG_OPTIONS},view=2", "'1', '2' for 'view'"),
        (f"add model --reads log.csv {LOG_OPTIONS.replace('save', 'like')}", "line 2"),
        ("add model --documents docs.csv --user-column who", "Pass --reads"),
        ("evaluate recommender docs.csv --reads log.csv --time a --time-column b", "only one"),
    ],
)
def test_invalid_log_options_are_refused(run_command, log, command_line, message):
    result = run_command(command_line)
    assert result.status == 2
    assert message in result.err


def test_side_information_matches_the_python_interface(run_successfully, log):
    documents = synthetic_data.make_documents()
    documents.assign(day=range(len(documents)), tag=["a", "b"] * 80).to_csv("docs.csv", index=False)
    np.save("vectors.npy", np.random.default_rng(0).random((len(documents), 3)))
    ctm.read_interactions("log.csv", user="who", item="what", time="when").to_csv(
        "timed.csv", index=False
    )
    run_successfully(
        "train ctr docs.csv new --topics model --reads timed.csv --published day --features tag "
        "--links links.csv --embeddings vectors.npy"
    )
    expected = ctm.CTR(topics="model").fit(
        ctm.Corpus.read("docs.csv"),
        "timed.csv",
        published="day",
        features="tag",
        links="links.csv",
        embeddings="vectors.npy",
    )
    model = ctm.load("new")
    assert model.chosen == expected.chosen
    np.testing.assert_array_equal(model.scores("u1"), expected.scores("u1"))
