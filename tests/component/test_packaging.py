"""The component through spaCy's own tools, in processes that never import our package."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin

GUIDE = (Path(__file__).parents[2] / "docs" / "spacy.md").read_text("utf-8")
CONFIG = GUIDE.split("```ini")[1].split("```")[0]
TEXT = "A comet and a guitar"


def run_python(directory, *arguments, **environment):
    process = subprocess.run(
        [sys.executable, *arguments],
        cwd=directory,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def project_directory(lda, tmp_path_factory):
    """A directory with the pipeline that the guide's config assembles."""
    directory = tmp_path_factory.mktemp("packaging")
    lda.topics.with_changes().save(directory / "demo" / "model")
    (directory / "config.cfg").write_text(CONFIG)
    run_python(directory, "-m", "spacy", "assemble", "config.cfg", "pipeline")
    return directory


def test_other_pipelines_import_only_the_factory(tmp_path):
    code = (
        "import spacy, sys; assert spacy.blank('en').has_factory('ctm_topics'); print(*sys.modules)"
    )
    modules = run_python(tmp_path, "-c", code).split()
    packages = ("ctm_plugin", "numba", "gensim", "pandas")
    imported = {name for name in modules if name.startswith(packages)}
    assert imported == {"ctm_plugin", "ctm_plugin.component"}


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_multiprocessing_equals_transform(project_directory, lda, start_method):
    (project_directory / "job.py").write_text(f"""
import json, multiprocessing, spacy
if __name__ == "__main__":
    multiprocessing.set_start_method({start_method!r})
    nlp = spacy.load("pipeline")
    nlp("warm up")
    docs = list(nlp.pipe([{TEXT!r}] * 6, n_process=2, batch_size=2))
    assert all(doc.spans["topics"] for doc in docs)
    print(json.dumps([doc._.topics for doc in docs] + [docs[0][:]._.topics]))
""")
    assert json.loads(run_python(project_directory, "job.py")) == lda.transform([TEXT] * 7).tolist()


def test_frozen_component_survives_spacy_train(project_directory, lda):
    nlp = spacy.blank("en")
    nlp.add_pipe("textcat")
    docs = [nlp.make_doc(text) for text in ("comet", "oven")]
    docs[0].cats = {"a": 1, "b": 0}
    docs[1].cats = {"a": 0, "b": 1}
    DocBin(docs=docs).to_disk(project_directory / "docs.spacy")
    config = nlp.config
    config["nlp"]["pipeline"] = ["ctm_topics", "textcat"]
    config["components"]["ctm_topics"] = {"source": "pipeline"}
    config["paths"].update(train="docs.spacy", dev="docs.spacy")
    config["training"].update(
        frozen_components=["ctm_topics"], annotating_components=["ctm_topics"], max_steps=1
    )
    config.to_disk(project_directory / "train.cfg")
    run_python(project_directory, "-m", "spacy", "train", "train.cfg", "--output", "trained")
    trained_nlp = spacy.load(project_directory / "trained" / "model-last")
    assert trained_nlp(TEXT)._.topics == lda.transform([TEXT])[0].tolist()


def test_built_package_loads_in_new_process(project_directory, lda, tmp_path):
    options = ["--name", "themes", "--build", "none"]
    run_python(project_directory, "-m", "spacy", "package", "pipeline", str(tmp_path), *options)
    package_directory = tmp_path / "en_themes-0.0.0"
    meta = json.loads((package_directory / "meta.json").read_text())
    assert any(re.match("ctm[-_]plugin>=", requirement) for requirement in meta["requirements"])

    run_python(package_directory, "-m", "build", "--wheel", "--no-isolation")
    (wheel,) = package_directory.glob("dist/*.whl")
    options = ["--no-deps", "--no-index", "--target", "site"]
    run_python(tmp_path, "-m", "pip", "install", *options, str(wheel))
    code = f"import spacy; print(spacy.load('en_themes')({TEXT!r})._.topics)"
    output = run_python(tmp_path, "-c", code, PYTHONPATH="site")
    assert json.loads(output) == lda.transform([TEXT])[0].tolist()
