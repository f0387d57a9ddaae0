"""The package in subprocesses where gensim is missing, outdated or broken."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import ctm_plugin as ctm
from tests import synthetic_data

ROOT = Path(__file__).parents[1]
BLOCK_GENSIM = "import sys; sys.modules['gensim'] = None\n"


def run_script(script, directory):
    search_path = [str(directory), str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]
    result = subprocess.run(
        [sys.executable, "-c", script],
        cwd=directory,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def directory(corpus, tmp_path_factory):
    directory = tmp_path_factory.mktemp("without_gensim")
    synthetic_data.make_documents().to_csv(directory / "documents.csv", index=False)
    synthetic_data.make_reads().to_csv(directory / "reads.csv", index=False)
    (directory / "new.csv").write_text("id,text\nnew,comet orbit\n")
    model = ctm.LDA(4, method="gensim", iterations=2).fit(corpus)
    assert len(model.id2word) == len(corpus.words)  # a cached Dictionary must not be saved
    model.save(directory / "online")
    return directory


def test_introspection_works(tmp_path):
    script = """
import pydoc
import ctm_plugin as ctm
from ctm_plugin import *
assert CTR is ctm.CTR
assert "LdaModel" not in dir(ctm)
assert "class LDA" in pydoc.plain(pydoc.render_doc(ctm))
print("complete")
"""
    assert "complete" in run_script(BLOCK_GENSIM + script, tmp_path).stdout


def test_gensim_classes_are_exported_when_gensim_is_installed():
    assert {"LdaModel", "LdaMulticore"} <= set(ctm.__all__) & set(dir(ctm))


def test_every_saved_kind_loads(tmp_path):
    archives = sorted((ROOT / "tests" / "saved" / "v1").glob("*.zip"))
    script = f"""
import shutil
from pathlib import Path
import ctm_plugin as ctm
for archive in map(Path, {list(map(str, archives))!r}):
    shutil.unpack_archive(archive, archive.stem)
    print(ctm.load(archive.stem).kind)
"""
    kinds = run_script(BLOCK_GENSIM + script, tmp_path).stdout.split()
    assert kinds == [archive.stem for archive in archives]


def test_commands_component_and_explorer_work(directory):
    script = """
import pytest, spacy
from fastapi.testclient import TestClient
import ctm_plugin as ctm
from ctm_plugin import cli, explorer

for command in [
    "train ctr documents.csv model --reads reads.csv --num-topics 4",
    "recommend model --user u1 --reasons",
    "topics online",
    "label model",
    "annotate online documents.csv",
    "align model online",
    "export online exported",
    "evaluate topics documents.csv --num-topics 4",
]:
    with pytest.raises(SystemExit) as exit_info:
        cli.main(command.split())
    assert exit_info.value.code == 0, command

nlp = spacy.blank("en")
nlp.add_pipe("ctm_topics").initialize(path="online")
assert nlp("comet")._.topics == ctm.load("online").transform(["comet"])[0].tolist()

client = TestClient(explorer.create_app("model"), base_url="http://localhost")
assert client.get("/").status_code == 200
"""
    output = run_script(BLOCK_GENSIM + script, directory).stdout
    assert output.split()[:3] == ["rank", "item", "score"]


def test_every_gensim_feature_raises_the_same_error(directory):
    script = """
import pytest
import ctm_plugin as ctm
from ctm_plugin import cli

model = ctm.load("online")
for statement in [
    "ctm.LdaModel",
    "from ctm_plugin import LdaMulticore",
    "model.to_gensim()",
    "model.topics.to_gensim()",
    "model.id2word",
    "model.topics.id2word",
    "model.corpus.dictionary",
    "model.update([''])",
    "ctm.LDA(4, method='gensim').fit(model.corpus)",
    "ctm.CTR(4, method='gensim').fit(model.corpus, 'reads.csv')",
    "ctm.evaluate_topics(model.corpus, [4], method='gensim')",
]:
    with pytest.raises(ImportError) as error_info:
        exec(statement)
    assert isinstance(error_info.value, ctm.InputError), statement
    print(error_info.value)

for command in ["train lda absent.csv new --method gensim", "update online new.csv"]:
    with pytest.raises(SystemExit) as exit_info:
        cli.main(command.split())
    assert exit_info.value.code == 2, command
"""
    result = run_script(BLOCK_GENSIM + script, directory)
    (message,) = set(result.stdout.splitlines())
    assert message.endswith("not installed. Run: ctm install-gensim")
    assert result.stderr.count(f"Error: {message}") == 2


@pytest.mark.parametrize(
    ("source", "expected_cause"),
    [
        ("__version__ = '0.10.1'", "version 0.10.1 is installed"),
        ("raise ValueError('numpy.dtype size changed')", "ValueError: numpy.dtype size changed"),
        ("import absent_dependency", "No module named 'absent_dependency'"),
    ],
)
def test_unusable_gensim_is_reported_and_models_load(source, expected_cause, lda, tmp_path):
    (tmp_path / "gensim.py").write_text(source)
    lda.topics.with_changes().save(tmp_path / "model")
    script = """
import ctm_plugin as ctm
topics = ctm.load("model")
try:
    topics.to_gensim()
except ImportError as error:
    print(error)
"""
    assert f"{expected_cause}. Run: ctm install-gensim" in run_script(script, tmp_path).stdout
