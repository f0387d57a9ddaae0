"""Models saved by earlier releases still open, whole. Never regenerate the files in saved/.

saved/vN/KIND.zip holds the files of one model directory, and answers.json, its `compute_outputs`.
"""

import copy
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ctm_plugin as ctm
from ctm_plugin.registry import MODEL_CLASS_PATHS
from tests import synthetic_data

ARCHIVES = sorted((Path(__file__).parent / "saved").glob("*/*.zip"))
LATEST_ARCHIVES = {path.stem: path for path in ARCHIVES}
TEXTS = ["A comet, a lunar eclipse and some dough."]


@pytest.fixture(params=ARCHIVES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def directory(request, tmp_path):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path / "released")
    return tmp_path / "released"


def read_manifest(directory):
    return json.loads((directory / "manifest.json").read_text())


def compute_outputs(model):
    """Return numbers that depend on every fitted field of the model."""
    if model.kind == "corpus":
        sizes = [len(model.texts[3]), len(model.tokens.types), model.metadata.year.sum().item()]
        return [*model.counts.data[:50].tolist(), *sizes]
    if model.kind == "events":
        return model.probabilities(["a", "c"], ["b", "b"]).tolist()
    outputs = [model.transform(TEXTS)]
    if isinstance(model, ctm.CTR | ctm.CTPF):
        outputs += [model.scores("u1"), model.recommend_for(text=TEXTS[0]).score]
    match model:
        case ctm.CTR():
            outputs.append(model.predict("u1", ["d0", "d1"]))
        case ctm.RTM() | ctm.LinkOffsets():
            outputs.append(model.link_scores(TEXTS))
        case ctm.AuthorTopic():
            outputs.append(model.author_scores(TEXTS))
        case ctm.CPLSA():
            outputs.append(model.transform_in_context(model.corpus))
        case ctm.NetPLSA():
            outputs.append(model.transform_linked(TEXTS, [(0, "d1")]))
        case ctm.TopicSentiment():
            outputs.append(model.sentences(TEXTS).score)
    return np.concatenate(list(map(np.ravel, outputs))).tolist()


def test_every_kind_has_a_saved_model():
    assert LATEST_ARCHIVES.keys() == {*MODEL_CLASS_PATHS, "corpus", "topics"}


def test_saved_model_gives_the_outputs_of_its_release(directory):
    model = copy.deepcopy(ctm.load(directory))  # Copying decodes every field.
    expected = json.loads((directory / "answers.json").read_text())
    # Another CPU may round float32 sums differently.
    np.testing.assert_allclose(compute_outputs(model), expected, rtol=1e-3, atol=1e-6)


def test_saving_a_loaded_model_migrates_it_or_reproduces_every_file(directory, tmp_path):
    copy.deepcopy(ctm.load(directory)).save(tmp_path / "new")
    released = read_manifest(directory)
    new = read_manifest(tmp_path / "new")
    if new["version"] != released["version"]:
        migrated_outputs = compute_outputs(ctm.load(tmp_path / "new"))
        assert migrated_outputs == compute_outputs(ctm.load(directory))
        return
    # A file's name holds the hash of its content, so this pins the JSON keys too.
    assert new["files"] == released["files"]
    assert new["settings"] == released["settings"]


def fit_recommender(model, corpus):
    """Fit with every input that has saved entries of its own."""
    reads = synthetic_data.make_reads()
    days = reads.item.str[1:].astype(int) + reads.index % 7
    reads = reads.assign(rating=1 + reads.index % 5, weight=1 + reads.index % 3, time=days)
    reads = pd.concat([reads, reads.head(50).assign(time=150)])
    if isinstance(model, ctm.CTPF):
        return model.fit(corpus, reads)
    links = [(f"d{row}", f"d{row + 4}") for row in range(150)]
    embeddings = np.random.default_rng(0).normal(size=(len(corpus), 3))
    return model.fit(corpus, reads, features="theme", links=links, embeddings=embeddings)


@pytest.mark.filterwarnings("ignore::ctm_plugin.DataWarning")
@pytest.mark.parametrize("directory", LATEST_ARCHIVES.values(), ids=LATEST_ARCHIVES, indirect=True)
def test_new_fit_has_the_same_entries(directory, corpus, lda, tmp_path):
    released = read_manifest(directory)
    match loaded := ctm.load(directory):
        case ctm.Corpus():
            model = corpus
        case ctm.Topics():
            model = lda.topics.with_changes()
        case ctm.EventModes():
            model = ctm.EventModes(2).fit([("a", "b", "2001-01-05"), ("c", "b", "2001-02-01")])
        case ctm.CTR() | ctm.CTPF():
            model = fit_recommender(type(loaded)(topics=lda), corpus)
        case _:
            model = synthetic_data.fit_model(loaded.set_params(iterations=2), corpus)
    model.save(tmp_path / "new")
    new = read_manifest(tmp_path / "new")
    assert (new["version"], new["kind"]) == (released["version"], released["kind"])
    assert new["files"].keys() == released["files"].keys()
    assert new["settings"].keys() == released["settings"].keys()
