import signal
from itertools import count, cycle

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from ctm_plugin.cli import main
from ctm_plugin.training.checkpointing import Checkpoint
from tests import synthetic_data
from tests.storage.forking import requires_fork, run_in_fork, schedule_kill
from tests.test_contract import MODELS, assert_models_equal


class SimulatedCrashError(Exception):
    pass


def run_until_crash(job, directory, save_count, monkeypatch):
    """Resume `job`, and abort it after `save_count` saves. Return whether it was aborted."""
    save_state = Checkpoint._save_state
    save_numbers = count(1)

    def save_and_crash(*args):
        save_state(*args)
        if next(save_numbers) == save_count:
            raise SimulatedCrashError

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "_save_state", save_and_crash)
        try:
            with ctm.checkpoints(directory, every=0, resume=True):
                job()
        except SimulatedCrashError:
            return True
    return False


@pytest.mark.parametrize("name", MODELS)
def test_repeatedly_resumed_fit_matches_an_uninterrupted_fit(name, corpus, tmp_path, monkeypatch):
    model_class, settings = MODELS[name]
    expected = synthetic_data.fit_model(model_class(4, iterations=17, **settings), corpus)
    model = model_class(4, iterations=17, **settings)
    directory = tmp_path / "checkpoints"
    save_counts = cycle([3, 11, 2, 29])
    crash_count = 0
    while run_until_crash(
        lambda: synthetic_data.fit_model(model, corpus), directory, next(save_counts), monkeypatch
    ):
        crash_count += 1
    assert crash_count >= 3
    assert_models_equal(model, expected)
    assert not directory.exists()


def test_resumed_event_modes_match_an_uninterrupted_fit(tmp_path, monkeypatch):
    events = list(map(tuple, np.random.default_rng(0).integers(9, size=(200, 2)).tolist()))
    model = ctm.EventModes(3, iterations=65)
    assert run_until_crash(lambda: model.fit(events), tmp_path, 4, monkeypatch)
    assert not run_until_crash(lambda: model.fit(events), tmp_path, 4, monkeypatch)
    expected = ctm.EventModes(3, iterations=65).fit(events)
    pd.testing.assert_frame_equal(model.suggest_receivers(1), expected.suggest_receivers(1))


def test_only_the_same_job_resumes(corpus, tmp_path, monkeypatch):
    assert run_until_crash(lambda: ctm.LDA(4).fit(corpus), tmp_path, 5, monkeypatch)
    for model, documents in [
        (ctm.LDA(5), corpus),
        (ctm.LDA(4, random_state=1), corpus),
        (ctm.LDA(4, iterations=9), corpus),
        (ctm.LDA(4), corpus.subset(slice(1, None))),
    ]:
        with (
            pytest.raises(ctm.InputError, match="other data or settings"),
            ctm.checkpoints(tmp_path, resume=True),
        ):
            model.fit(documents)
    with pytest.raises(ctm.InputError, match="unfinished"), ctm.checkpoints(tmp_path):
        pass
    (path,) = tmp_path.glob("*.npz")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ctm.InputError, match="damaged"), ctm.checkpoints(tmp_path, resume=True):
        ctm.LDA(4).fit(corpus)


@requires_fork
def test_cli_resumes_after_a_kill_during_a_write(lda, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    synthetic_data.make_documents().to_csv("docs.csv", index=False)
    command = ["train", "lda", "docs.csv", "model", "--num-topics", "4"]

    def train_until_killed():
        schedule_kill(fsync_count=41)  # The journal, then 40 checkpoints.
        main([*command, "--checkpoint-every", "0"])

    assert run_in_fork(train_until_killed) == -signal.SIGKILL
    with pytest.raises(SystemExit):
        main([*command, "--resume"])
    assert "Resuming after iteration 40" in capsys.readouterr().err
    assert_models_equal(ctm.load("model"), lda)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["docs.csv", "model"]
