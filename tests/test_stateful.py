"""Random interleavings of updates, saves, loads and killed saves, against a plain reference."""

import copy
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import ctm_plugin as ctm
from tests import synthetic_data

STEP_COUNT = 40


@dataclass
class State:
    texts: dict
    reads: dict
    names: list

    @classmethod
    def from_model(cls, model):
        texts = dict(zip(model.corpus.ids, model.corpus.texts, strict=True))
        reads = {user: set(model.library(user).item) for user in model.libraries().user}
        return cls(texts, reads, list(model.topics.names))


class Machine:
    """Applies each operation to a model and to `expected`; `saved` mirrors the directory."""

    def __init__(self, model, directory, seed):
        self.model = model
        self.directory = directory
        self.random = np.random.default_rng(seed)
        self.expected = State.from_model(model)
        self.serial_number = 0
        self.save_model()

    def choose_value(self, values):
        return str(self.random.choice(sorted(values)))

    def make_name(self):
        self.serial_number += 1
        return f"secret{self.serial_number}x"

    def add_document(self):
        item = self.make_name()
        subject = self.choose_value(synthetic_data.NAMES)
        text = f"{synthetic_data.make_sentence(subject, self.random)} {item}"
        self.model.add_documents([text], [item])
        self.expected.texts[item] = text

    def add_read(self):
        user = (
            self.make_name()
            if self.random.random() < 0.5
            else self.choose_value(self.expected.reads)
        )
        item = self.choose_value(self.expected.texts)
        self.model.add_reads([(user, item)])
        self.expected.reads.setdefault(user, set()).add(item)

    def choose_recent(self, values):
        return self.choose_value(list(values)[-3:])

    def remove_document(self):
        item = self.choose_recent(self.expected.texts)
        self.model.remove(items=[item])
        del self.expected.texts[item]
        for items in self.expected.reads.values():
            items.discard(item)

    def remove_user(self):
        user = self.choose_recent(self.expected.reads)
        self.model.remove(users=[user])
        del self.expected.reads[user]

    def edit_document(self):
        item = self.choose_recent(self.expected.texts)
        text = f"{synthetic_data.make_sentence('law', self.random)} {self.make_name()}"
        self.model.update_documents([text], [item])
        self.expected.texts[item] = text

    def remove_read(self):
        user = self.choose_recent([user for user, items in self.expected.reads.items() if items])
        item = self.choose_value(self.expected.reads[user])
        self.model.remove(reads=[(user, item)])
        self.expected.reads[user].remove(item)

    def rename_topic(self):
        topic = int(self.random.integers(4))
        self.expected.names[topic] = self.make_name()
        self.model.rename(topic, self.expected.names[topic])

    def save_model(self):
        self.model.save(self.directory)
        self.saved = copy.deepcopy(self.expected)
        self.saved_scores = self.model.scores("u1")
        files = json.loads((self.directory / "manifest.json").read_text())["files"]
        names = {path.name for path in self.directory.iterdir()} - {".ctm.lock"}
        assert names == {"manifest.json", *files.values()}
        content = b"".join((self.directory / name).read_bytes() for name in names)
        for number in range(1, self.serial_number + 1):
            name = f"secret{number}x"
            is_live = name in (*self.saved.texts, *self.saved.reads, *self.saved.names)
            is_live |= any(name in text for text in self.saved.texts.values())
            assert (name.encode() in content) == is_live

    def load_model(self):
        self.model = ctm.load(self.directory)
        self.expected = copy.deepcopy(self.saved)
        np.testing.assert_array_equal(self.model.scores("u1"), self.saved_scores)

    def simulate_killed_save(self):
        """Copy the directory before each rename and unlink, then continue from one copy."""
        images = []

        def wrap_with_capture(operation):
            def run_operation(*args, **kwargs):
                images.append({path.name: path.read_bytes() for path in self.directory.iterdir()})
                return operation(*args, **kwargs)

            return run_operation

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "replace", wrap_with_capture(os.replace))
            patch.setattr(Path, "unlink", wrap_with_capture(Path.unlink))
            self.model.save(self.directory)
        image = images[self.random.integers(len(images))]
        if image["manifest.json"] == (self.directory / "manifest.json").read_bytes():
            self.saved = copy.deepcopy(self.expected)
            self.saved_scores = self.model.scores("u1")
        shutil.rmtree(self.directory)
        self.directory.mkdir()
        for name, content in image.items():
            (self.directory / name).write_bytes(content)
        self.load_model()


OPERATIONS = [
    Machine.add_document,
    Machine.add_read,
    Machine.remove_document,
    Machine.remove_user,
    Machine.edit_document,
    Machine.remove_read,
    Machine.rename_topic,
    Machine.save_model,
    Machine.load_model,
    Machine.simulate_killed_save,
]


@pytest.mark.parametrize("model_class", [ctm.CTR, ctm.CTPF])
@pytest.mark.parametrize("seed", range(3))
def test_model_matches_the_reference_after_every_step(model_class, seed, corpus, lda, tmp_path):
    model = model_class(topics=lda).fit(corpus, synthetic_data.make_reads(users=16))
    machine = Machine(model, tmp_path / "model", seed)
    for index in machine.random.integers(len(OPERATIONS), size=STEP_COUNT):
        OPERATIONS[index](machine)
        assert State.from_model(machine.model) == machine.expected, OPERATIONS[index].__name__
    machine.save_model()
