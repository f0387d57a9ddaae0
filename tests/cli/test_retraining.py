"""`ctm train` into an existing model, and writers that overlap or are killed."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import ctm_plugin as ctm
from tests import synthetic_data

TRAIN_COMMAND = "train ctr docs.csv model --reads reads.csv --num-topics 4"


def append_line(path, line):
    with Path(path).open("a") as file:
        file.write(line + "\n")


def test_topic_names_and_numbers_are_transferred(run_command):
    topic = synthetic_data.find_topic(ctm.load("model"), "law")
    run_command(f"label model --topic {topic} --name Courts")
    assert run_command(f"{TRAIN_COMMAND} --random-state 3").status == 0
    model = ctm.load("model")
    assert synthetic_data.find_topic(model, "law") == topic
    assert model.topics.labels[topic] == "Courts"


def test_unmatched_name_requires_overwrite_and_the_fit_is_saved_separately(run_command):
    for topic in range(4):
        run_command(f"label model --topic {topic} --name name{topic}")
    result = run_command(f"{TRAIN_COMMAND} --num-topics 2")
    assert result.status == 2
    assert "--overwrite" in result.err
    assert ctm.load("model").num_topics == 4
    (sibling_directory,) = Path().glob("model.retrained-*")
    assert ctm.load(sibling_directory).num_topics == 2
    assert run_command(f"{TRAIN_COMMAND} --num-topics 2 --overwrite").status == 0
    assert ctm.load("model").num_topics == 2


@pytest.mark.parametrize(
    ("option", "content", "training_file", "line", "message"),
    [
        ("--reads", "user,item\nnew,d1\n", "reads.csv", "new,d1", "1 reads"),
        ("--documents", "id,text\nx,comet\n", "docs.csv", "x,comet,,", "1 documents (first: 'x')"),
    ],
)
def test_live_additions_must_be_in_the_input(
    run_command, option, content, training_file, line, message
):
    run_command(TRAIN_COMMAND)
    Path("new.csv").write_text(content)
    run_command(f"add model {option} new.csv")
    result = run_command(TRAIN_COMMAND)
    assert result.status == 2
    assert message in result.err
    append_line(training_file, line)
    assert run_command(TRAIN_COMMAND).status == 0
    model = ctm.load("model")
    assert line.split(",")[0] in {*model.users, *model.corpus.ids}


def test_live_rating_must_be_in_the_input(run_command):
    synthetic_data.make_reads().assign(rating=5).to_csv("reads.csv", index=False)
    run_command(TRAIN_COMMAND)
    synthetic_data.make_reads().head(1).assign(rating=2).to_csv("new.csv", index=False)
    run_command("add model --reads new.csv")
    assert "1 reads or ratings" in run_command(TRAIN_COMMAND).err
    append_line("reads.csv", Path("new.csv").read_text().split()[1])
    assert run_command(TRAIN_COMMAND).status == 0


def test_model_without_live_additions_is_replaced_for_any_input(run_command):
    run_command(TRAIN_COMMAND)
    synthetic_data.make_reads(users=40).to_csv("reads.csv", index=False)
    assert run_command(TRAIN_COMMAND).status == 0
    assert len(ctm.load("model").users) == 40


def test_another_kind_requires_overwrite(run_command):
    result = run_command("train lda docs.csv model")
    assert result.status == 2
    assert "--overwrite" in result.err
    assert ctm.load("model").kind == "ctr"
    assert run_command("train lda docs.csv model --overwrite").status == 0
    assert ctm.load("model").kind == "lda"
    assert run_command(TRAIN_COMMAND).status == 0
    assert ctm.load("model").kind == "ctr"


@pytest.mark.parametrize("option", ["", "--overwrite"])
def test_addition_during_training_survives(run_command, monkeypatch, option):
    original_fit = ctm.CTR.fit

    def add_reads_then_fit(self, *args, **kwargs):
        ctm.load("model").add_reads([("new", "d1")]).save("model")
        return original_fit(self, *args, **kwargs)

    monkeypatch.setattr(ctm.CTR, "fit", add_reads_then_fit)
    result = run_command(f"{TRAIN_COMMAND} {option}")
    (sibling_directory,) = Path().glob("model.retrained-*")
    assert result.status == 2
    assert sibling_directory.name in result.err
    assert "new" in ctm.load("model").users
    assert len(ctm.load(sibling_directory).users) == 80


def test_concurrent_additions_all_succeed(run_command):
    processes = []
    for user in "abc":
        Path(f"{user}.csv").write_text(f"user,item\n{user},d1\n")
        command = [sys.executable, "-m", "ctm_plugin", "add", "model", "--reads", f"{user}.csv"]
        processes.append(subprocess.Popen(command))
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(ctm.load("model").users) == 83


def test_extreme_rating_is_rejected(run_command, check_output, ctr):
    Path("new.csv").write_text("user,item,rating\nu1,d1,1e39\n")
    result = run_command("add model --reads new.csv")
    assert result.status == 2
    assert "1e+39" in result.err
    check_output("recommend model --user u1", ctr.recommend("u1"))


def test_removal_killed_after_the_manifest_swap_is_completed_by_a_rerun(run_command):
    text = ctm.load("model").corpus.texts[3].encode()
    script = """
import os
from ctm_plugin.storage import writer
from ctm_plugin.cli import main
writer.delete_recorded_files = lambda *args: os._exit(9)
main(["remove", "model", "--item", "d3"])
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert any(text in path.read_bytes() for path in Path("model").iterdir())
    result = run_command("remove model --item d3")
    assert result.status == 0
    assert "'d3'" in result.err
    assert not any(text in path.read_bytes() for path in Path("model").iterdir())


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize(
    "entry_point", ["ctm_plugin.__main__ import run", "ctm_plugin.cli import main as run"]
)
def test_termination_leaves_no_partial_output(run_command, signal_name, entry_point):
    script = f"""
import signal
from ctm_plugin.cli import writers
from {entry_point}
writers._write_csv_rows = lambda *args: signal.raise_signal(signal.{signal_name})
run()
"""
    files = sorted(Path().iterdir())
    arguments = ["recommend", "model", "--all", "--output", "all.csv"]
    status = subprocess.run([sys.executable, "-c", script, *arguments]).returncode
    assert status == 128 + getattr(signal, signal_name)
    assert sorted(Path().iterdir()) == files


@pytest.mark.parametrize(("column", "value"), [("text", "comet"), ("year", 1999)])
def test_live_edit_must_be_in_the_input(run_command, run_successfully, column, value):
    run_successfully(TRAIN_COMMAND)
    Path("edits.csv").write_text(f"id,{column}\nd1,{value}\n")
    run_successfully("update model --documents edits.csv")
    assert "other versions of 1 documents (first: 'd1')" in run_command(TRAIN_COMMAND).err
    documents = synthetic_data.make_documents()
    documents.loc[1, column] = value
    documents.to_csv("docs.csv", index=False)
    run_successfully(TRAIN_COMMAND)


def test_input_may_edit_documents_after_a_live_addition(run_successfully):
    run_successfully(TRAIN_COMMAND)
    Path("new.csv").write_text("id,text\nx,comet\n")
    run_successfully("add model --documents new.csv")
    synthetic_data.make_documents().assign(year=1999).to_csv("docs.csv", index=False)
    append_line("docs.csv", "x,comet,,")
    run_successfully(TRAIN_COMMAND)
    assert ctm.load("model").corpus.metadata.year[0] == 1999


def test_removed_read_must_not_be_in_the_input(run_command, run_successfully):
    run_successfully(TRAIN_COMMAND)
    reads = synthetic_data.make_reads()
    reads.head(1).to_csv("removed.csv", index=False)
    run_successfully("remove model --reads removed.csv")
    append_line("reads.csv", "u1,d150")
    assert "1 reads that were removed" in run_command(TRAIN_COMMAND).err
    reads[1:].to_csv("reads.csv", index=False)
    run_successfully(TRAIN_COMMAND)
    assert ctm.load("model").history.seen.nnz == 959


def test_warm_start_from_the_destination_keeps_numbers_and_names(run_successfully):
    run_successfully("label model --topic 2 --name Mine")
    expected = ctm.CTR(4, random_state=3).fit(
        ctm.Corpus.read("docs.csv"), "reads.csv", warm_start="model"
    )
    result = run_successfully(f"{TRAIN_COMMAND} --warm-start model --random-state 3")
    assert "Transferred" not in result.err
    model = ctm.load("model")
    assert model.topics.labels[2] == "Mine"
    assert (model.doc_topics == expected.doc_topics).all()
