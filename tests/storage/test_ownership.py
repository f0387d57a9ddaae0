"""Saves delete only what a manifest or journal lists, and preserve permissions."""

import copy
import errno
import json
import mmap
import os
import stat
import subprocess
import sys

import numpy as np
import pytest

import ctm_plugin as ctm
from ctm_plugin.storage import archive
from ctm_plugin.storage.atomic import write_atomically
from ctm_plugin.storage.journal import JOURNAL_NAME

LOOKALIKE_NAME = "article-507f1f77bcf86cd799439011.json"
posix_only = pytest.mark.skipif(os.name != "posix", reason="requires POSIX modes and limits")


def list_model_files(directory):
    return [path for path in directory.iterdir() if not path.name.startswith(".")]


def test_directory_with_a_lookalike_file_is_rejected(lda, tmp_path):
    (tmp_path / LOOKALIKE_NAME).write_text("{}")
    for source in (copy.deepcopy(lda), lda.topics.with_changes(), lda.corpus):
        with pytest.raises(ctm.InputError, match="not a saved model"):
            source.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [LOOKALIKE_NAME]


def test_lookalike_file_in_a_model_directory_survives_a_save(directory):
    (directory / LOOKALIKE_NAME).write_text("user data")
    ctm.load(directory).add_reads([("new", "d1")]).save(directory)
    assert (directory / LOOKALIKE_NAME).read_text() == "user data"


def test_journal_cannot_name_a_file_outside_its_directory(directory):
    outside = directory.parent / "notes.txt"
    outside.write_text("user data")
    (directory / JOURNAL_NAME).write_text(json.dumps({"files": ["../notes.txt", str(outside)]}))
    ctm.load(directory).save(directory)
    assert outside.exists()


def test_checkpoints_delete_only_their_own_files(corpus, tmp_path):
    (tmp_path / "checkpoint-best.npz").write_text("user data")
    with ctm.checkpoints(tmp_path, every=0):
        ctm.LDA(4, iterations=3).fit(corpus)
        assert (tmp_path / "checkpoint-0.npz").exists()
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint-best.npz"]

    (tmp_path / "checkpoint-0.npz").write_text("user data")
    with (
        pytest.raises(ctm.InputError, match="not a checkpoint"),
        ctm.checkpoints(tmp_path, every=0),
    ):
        ctm.LDA(4, iterations=3).fit(corpus)
    assert (tmp_path / "checkpoint-0.npz").read_text() == "user data"


def test_unchanged_files_are_not_replaced(directory):
    inodes = {path.name: path.stat().st_ino for path in directory.glob("*-*")}
    ctm.load(directory).add_reads([("new", "d1")]).save(directory)
    unchanged = [path for path in directory.glob("*-*") if path.name in inodes]
    assert len(unchanged) > 20
    assert all(path.stat().st_ino == inodes[path.name] for path in unchanged)


def test_save_repairs_a_damaged_file(ctr, directory):
    (path,) = directory.glob("item_vectors-*")
    path.write_bytes(b"truncated")
    copy.deepcopy(ctr).save(directory)
    np.testing.assert_array_equal(ctm.load(directory).item_vectors, ctr.item_vectors)


@pytest.mark.parametrize("name", ["item_vectors", "text_vectors", "word_vectors", "doc_topics"])
def test_model_that_would_not_load_is_not_saved(directory, name):
    files = sorted(directory.iterdir())
    model = ctm.load(directory)
    setattr(model, name, np.full_like(getattr(model, name), np.inf))
    with pytest.raises(ctm.InputError, match=f"would not load again, because {name}"):
        model.save(directory)
    assert sorted(directory.iterdir()) == files
    assert np.isfinite(getattr(ctm.load(directory), name)).all()


def test_labels_are_not_saved_onto_topics_in_another_order(directory):
    model = ctm.load(directory)
    model.renumber([1, 0, 2, 3])
    with pytest.raises(ctm.InputError, match="Call save"):
        model.save_labels(directory)


def test_copy_of_a_model_cannot_undo_the_originals_save(directory):
    model = ctm.load(directory)
    duplicate = copy.copy(model)
    model.add_reads([("new", "d1")]).save(directory)
    with pytest.raises(ctm.InputError, match="changed since"):
        duplicate.save(directory)


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_model_files_keep_their_mode(directory, mode):
    for path in list_model_files(directory):
        path.chmod(mode)
    ctm.load(directory).add_documents(["comet orbit"], ["new"]).save(directory)
    assert {stat.S_IMODE(path.stat().st_mode) for path in list_model_files(directory)} == {mode}


@posix_only
def test_atomic_write_keeps_mode_and_symbolic_link(tmp_path):
    target = tmp_path / "target"
    target.write_text("old")
    target.chmod(0o600)
    (tmp_path / "link").symlink_to(target)
    with write_atomically(tmp_path / "link") as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
        file.write(b"new")
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new", 0o600)
    assert (tmp_path / "link").is_symlink()


def test_interrupted_atomic_write_leaves_only_the_old_file(tmp_path):
    (tmp_path / "table.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), write_atomically(tmp_path / "table.csv") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"table.csv": "old"}


@posix_only
def test_loaded_models_hold_no_file_descriptors(directory):
    script = f"""
import resource
import ctm_plugin as ctm
from ctm_plugin.storage import archive
archive._MIN_MAPPED_BYTES = 1
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
models = [ctm.load({str(directory)!r}) for _ in range(300)]
print(len(models[0].library("u0")))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "12"


def test_operating_system_error_is_not_reported_as_damage(directory, monkeypatch):
    def raise_limit_error(*args, **kwargs):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(archive, "_MIN_MAPPED_BYTES", 1)
    monkeypatch.setattr(mmap, "mmap", raise_limit_error)
    with pytest.raises(ctm.InputError, match=r"^Cannot read .*Too many open files"):
        ctm.load(directory)
