"""The names of the commands and options, the help pages, and what start-up imports."""

import re
import subprocess
import sys

import pytest
from typer.main import get_command

import ctm_plugin as ctm
from ctm_plugin.cli import app

DOCUMENT = "--text --id --encoding --vocabulary --nlp"
CORPUS = f"{DOCUMENT} --lang --lemmas --stop-words --no-below --no-above --keep-n --split"
TRAINING = (
    f"{CORPUS} --plot --resume --checkpoint-every --num-topics --iterations --random-state "
    "--workers"
)
OUTPUT = "--format --output"
CLUSTER = "--scheduler --partitions"
PLSA = "--background --seed-words --seed-weight --smoothing"
DATES = "--day-first --month-first"

# Users' scripts depend on these. Add to them, but never rename or remove one.
RELEASED_OPTIONS = {
    "train lda": f"{TRAINING} {CLUSTER} --method",
    "train ctr": (
        f"{TRAINING} --reads {CLUSTER} --lambda-u --lambda-v --lambda-w --word-weight "
        "--reader-weight --popularity-weight --new-weight --use-words --no-use-words --joint "
        "--method --topics --min-rating"
    ),
    "train ctpf": f"{TRAINING} --reads --method --topics --min-rating",
    "train plsa": f"{TRAINING} {CLUSTER} {PLSA}",
    "train cplsa": (
        f"{TRAINING} {CLUSTER} {PLSA} --views --coverages --bins --only --view-weight "
        f"--coverage-weight --separator {DATES}"
    ),
    "train sentiment": f"{TRAINING} {CLUSTER} {PLSA} --positive --negative --examples",
    "train netplsa": f"{TRAINING} {CLUSTER} {PLSA} --links --authors --separator --link-weight",
    "train rtm": f"{TRAINING} --links --link --non-edges --link-weight",
    "train offsets": f"{TRAINING} --links --method --topics --lambda-v",
    "train authors": f"{TRAINING} --authors --separator",
    "train events": (
        "--plot --resume --checkpoint-every --num-modes --iterations --random-state --workers "
        f"{DATES} --encoding"
    ),
    "evaluate topics": (
        f"{CORPUS} {OUTPUT} --plot --num-topics --seeds --method --iterations --workers"
    ),
    "evaluate recommender": (
        f"--reads {CORPUS} {OUTPUT} --plot -n --folds --time {DATES} --num-topics --min-rating "
        "--random-state --workers"
    ),
    "evaluate links": f"--links {CORPUS} {OUTPUT} -n --num-topics --random-state --workers",
    "demo": "",
    "explore": "--port --host --token --allow-host --time --nlp",
    "corpus": f"{CORPUS} {CLUSTER} --workers",
    "topics": f"{OUTPUT} --plot -n",
    "top-words": f"{OUTPUT} --plot --topic -n",
    "trace": f"{OUTPUT} --plot",
    "annotate": f"{DOCUMENT} {OUTPUT} {CLUSTER} --workers",
    "update": f"{DOCUMENT}",
    "export": "",
    "label": f"{DOCUMENT} {OUTPUT} --topic --name --relabel --corpus --order -n",
    "documents": f"{OUTPUT} --topic -n",
    "search": f"--query {OUTPUT} -n",
    "similar": f"{OUTPUT} --id --item --text -n --nlp",
    "align": f"{OUTPUT}",
    "recommend": (
        f"{OUTPUT} {CLUSTER} --user --item --text --all -n --candidates --exclude --reasons "
        "--explain --nlp"
    ),
    "explain": f"--user --item --id {OUTPUT} -n",
    "influences": f"--user --item --id {OUTPUT} -n",
    "library": f"--user {OUTPUT}",
    "predict": f"--user --item {OUTPUT}",
    "profile": f"--user --author {OUTPUT} -n",
    "readers": f"--item --id {OUTPUT} -n",
    "corrections": f"--item --id {OUTPUT} --plot -n",
    "readership": f"{OUTPUT} --topic -n --about --not-about",
    "add": f"{DOCUMENT} --documents --reads",
    "remove": "--item --user",
    "trends": f"--by {OUTPUT} --plot --bins --topic --only --separator {DATES}",
    "hot": f"--time {OUTPUT} --bins {DATES}",
    "together": f"--time {OUTPUT} --bins {DATES} -n",
    "evolution": (
        f"--time {CORPUS} --num-topics --iterations --random-state --workers {OUTPUT} --plot "
        f"--bins --threshold {DATES}"
    ),
    "view": f"{OUTPUT} --plot --context --value --topic -n",
    "compare": f"{OUTPUT} --plot --context --topic -n",
    "impact": f"{OUTPUT} --context --topic -n",
    "coverage": f"{OUTPUT} --context --topic",
    "life-cycle": f"--time {OUTPUT} --plot --place --topic",
    "snapshot": f"--time {OUTPUT} --plot --place --topic",
    "opinions": f"{DOCUMENT} {OUTPUT} --topic -n --documents",
    "sentiment": f"{OUTPUT} --plot --by --bins {DATES}",
    "communities": f"{OUTPUT} -n",
    "annotate-in-context": f"{DOCUMENT} {OUTPUT}",
    "annotate-linked": f"--links {DOCUMENT} {OUTPUT}",
    "links": f"{OUTPUT} --id --item --text -n --nlp",
    "words": f"--target {OUTPUT} -n",
    "offsets": f"--item --id {OUTPUT} -n",
    "experts": f"{OUTPUT} --topic -n",
    "reviewers": f"{OUTPUT} --id --item --text --authors -n --nlp",
    "attribute": f"--text {OUTPUT} -n --nlp",
    "unusual": f"{OUTPUT} --author -n",
    "similar-authors": f"--author {OUTPUT} -n",
    "modes": f"{OUTPUT} -n",
    "activity": f"{OUTPUT} --bins",
    "receivers": f"--source {OUTPUT} -n",
}


@pytest.fixture(scope="module")
def root_command():
    return get_command(app)


@pytest.mark.parametrize("command_path", RELEASED_OPTIONS)
def test_released_command_has_its_options(root_command, command_path):
    command = root_command
    for name in command_path.split():
        command = command.commands[name]
    options = {
        option
        for parameter in command.params
        for option in parameter.opts + parameter.secondary_opts
    }
    assert options >= set(RELEASED_OPTIONS[command_path].split())


def test_help_lists_every_command_once_under_a_heading(run_successfully, root_command):
    help_text = run_successfully("--help").out
    sections = {
        heading: re.findall(r"^  (\S+)", body, re.MULTILINE)
        for heading, body in re.findall(r"^(\w.*):\n((?:  .*\n)+)", help_text, re.MULTILINE)
    }
    assert sections.pop("Options") == ["--version", "--help"]
    assert "Commands" not in sections  # the heading of a command that declares none
    assert sections["Training and evaluation"] == ["train", "evaluate", "corpus", "trace"]
    assert sections["Events"] == ["modes", "activity", "receivers"]
    listed_names = [name for names in sections.values() for name in names]
    assert sorted(listed_names) == sorted(root_command.commands)


def test_version_is_printed(run_successfully):
    assert run_successfully("--version").out == f"{ctm.__version__}\n"


@pytest.mark.parametrize(
    ("command_line", "forbidden_modules"),
    [
        ("--help", {"numpy", "rich"}),
        ("recommend model --user u1", {"gensim", "spacy", "plotly"}),
        ("topics model", {"gensim", "spacy", "plotly"}),
    ],
)
def test_command_imports_only_what_it_needs(run_command, command_line, forbidden_modules):
    command = [sys.executable, "-X", "importtime", "-m", "ctm_plugin", *command_line.split()]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported_modules = {line.split("|")[-1].strip() for line in import_log.splitlines()}
    assert "typer" in imported_modules
    assert imported_modules.isdisjoint(forbidden_modules)
