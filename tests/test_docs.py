"""Runs the manual: each page's `python` blocks and `$ ctm` lines, in order."""

import re
import runpy
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

import ctm_plugin as ctm
from ctm_plugin.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_command(arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(arguments)
    assert exit_info.value.code == 0, arguments


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    directory = tmp_path_factory.mktemp("manual")
    with chdir(directory):
        run_command(["demo"])
    return directory / "demo"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(python|console)", page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_examples_run(page, demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, code in re.findall(
        r"```(python|console)\n(.*?)```", page.read_text("utf-8"), re.DOTALL
    ):
        if kind == "python":
            exec(compile(code, str(page), "exec"), names)
        for line in re.findall(r"^\$ ctm (.*)", code, re.MULTILINE):
            run_command(shlex.split(line, comments=True))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_reference_has_every_command_and_public_name():
    commands = runpy.run_path(str(ROOT / "docs" / "command_reference.py"))["render_commands"]()
    assert "## ctm train ctr" in commands
    assert "--lambda-u" in commands
    documented_names = re.findall(
        r"^::: ctm_plugin.(\w+)$", (ROOT / "docs" / "api.md").read_text(), re.MULTILINE
    )
    assert set(ctm.__all__) <= set(documented_names)


def test_demo_refuses_to_replace_a_users_file(tmp_path, capsys):
    (tmp_path / "paragraphs.csv").write_text("mine")
    with pytest.raises(SystemExit):
        main(["demo", str(tmp_path)])
    assert "paragraphs.csv" in capsys.readouterr().err
    assert (tmp_path / "paragraphs.csv").read_text() == "mine"
