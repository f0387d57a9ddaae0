import copy
import errno
import json
import os
import stat
from itertools import count

import numpy as np
import pytest

import ctm_plugin as ctm
from ctm_plugin.storage.archive import Archive
from ctm_plugin.storage.writer import save_model


def test_failure_at_any_write_preserves_the_old_model(directory, corpus, monkeypatch):
    original_files = sorted(directory.iterdir())
    new_model = ctm.LDA(3).fit(corpus)
    fsync = os.fsync
    for write_limit in range(100):
        write_indices = count()

        def simulate_full_disk(descriptor, write_indices=write_indices, write_limit=write_limit):
            if stat.S_ISREG(os.fstat(descriptor).st_mode) and next(write_indices) >= write_limit:
                raise OSError(errno.ENOSPC, "No space left")
            fsync(descriptor)

        monkeypatch.setattr(os, "fsync", simulate_full_disk)
        try:
            new_model.save(directory)
            break
        except ctm.InputError:
            assert sorted(directory.iterdir()) == original_files
            assert len(ctm.load(directory).recommend("u0")) == 10
    assert write_limit > 5
    assert ctm.load(directory).num_topics == 3


def test_save_preserves_unrelated_files(lda, directory, tmp_path):
    (directory / "notes.txt").write_text("user data")
    lda.save(directory)
    assert (directory / "notes.txt").read_text() == "user data"
    assert not list(directory.glob("readers*"))
    (tmp_path / "manifest.json").write_text("{}")
    for destination in (tmp_path, directory / "notes.txt", directory / "notes.txt" / "child"):
        with pytest.raises(ctm.InputError, match="directory"):
            lda.save(destination)


def test_second_of_two_concurrent_updates_is_rejected(directory):
    first = ctm.load(directory)
    second = ctm.load(directory)
    first.rename(0, "first")
    first.save(directory)
    first.save(directory)
    with pytest.raises(ctm.InputError, match="changed since"):
        second.save(directory)
    assert ctm.load(directory).topics.labels[0] == "first"


def test_loaded_model_is_readable_after_its_files_are_replaced(directory, lda, corpus):
    loaded = ctm.load(directory)
    lda.save(directory)
    assert loaded.corpus.texts[3] == corpus.texts[3]


@pytest.mark.parametrize("damage", ["truncate", "flip_bit", "delete"])
def test_damage_to_any_file_is_reported(directory, damage):
    rng = np.random.default_rng(0)
    for path in [*directory.glob("*.npy"), *directory.glob("*-*.json")]:
        content = path.read_bytes()
        offset = rng.integers(len(content))
        path.unlink()
        if damage == "truncate":
            path.write_bytes(content[:offset])
        elif damage == "flip_bit":
            edited_content = bytearray(content)
            edited_content[offset] ^= 1
            path.write_bytes(edited_content)
        with pytest.raises(ctm.InputError, match="damaged"):
            copy.deepcopy(ctm.load(directory))  # Copying decodes every entry.
        path.write_bytes(content)


@pytest.mark.parametrize(
    ("field", "value", "message"), [("version", 99, "Upgrade"), ("kind", "lda", "edited")]
)
def test_edited_or_newer_manifest_is_rejected(directory, field, value, message):
    manifest = directory / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {field: value}))
    with pytest.raises(ctm.InputError, match=message):
        ctm.load(directory)


def test_shapes_and_ranges_are_checked(tmp_path):
    entries = {"rows": np.int32([0, 5]), "weights": np.float32([np.nan])}
    save_model(tmp_path, "test", {}, entries, validate=lambda archive: None, known_manifests={})
    archive = Archive.from_directory(tmp_path)
    assert archive.read_array("rows", np.int32, 2, upper_bound=6).tolist() == [0, 5]
    for name, dtype, length, upper_bound in [
        ("rows", np.int32, 3, 6),
        ("rows", np.int32, 2, 5),
        ("rows", np.int64, 2, 6),
        ("weights", np.float32, 1, None),
    ]:
        with pytest.raises(ctm.InputError, match=name):
            archive.read_array(name, dtype, length, upper_bound=upper_bound)
