"""The jobs of everything.py that are `ctm` processes."""

from collections.abc import Iterator

import typer
from job_inputs import Arguments

from ctm_plugin import cli

# Command lines by the saved model that they use. Required parameters are added by inspection.
COMMANDS = {
    "ctr": [
        "recommend --user u1",
        "recommend --user u1 --explain",
        "recommend --user u1 --reasons",
        "recommend --all --format csv",
        "recommend --text WORDS",
        "recommend --user u1 --item d2 --where year>=2005 --diversity 0.3",
        "explain",
        "influences",
        "library",
        "predict",
        "profile",
        "readers",
        "corrections",
        "readership",
        "topics",
        "top-words",
        "trace",
        "documents",
        "similar --id d1",
        "search",
        "label --relabel",
        "label --topic 0 --name mine",
        "annotate --format csv",
        "trends",
        "hot",
        "together",
        "export",
        "align",
        "export-vectors",
        "update --documents edits.csv",
        "remove --reads removed.csv",
        "remove --user u2",
        "add --reads reads.csv",
    ],
    "online": ["update online new.csv"],
    "retrained": ["train ctr --warm-start ctr"],
    "cplsa": [
        "view",
        "compare",
        "impact --context year",
        "coverage",
        "life-cycle",
        "snapshot",
        "annotate-in-context",
    ],
    "sentiment": ["opinions", "sentiment"],
    "netplsa": ["communities", "annotate-linked"],
    "offsets": ["links --id d1", "words", "offsets"],
    "authors": ["experts", "reviewers --id d1", "attribute", "unusual", "similar-authors"],
    "events": ["modes", "activity", "receivers"],
    "": [
        "corpus docs.csv prepared",
        "evolution --bins 5 --num-topics 3",
        "evaluate topics --num-topics TOPICS --seeds 1",
        "evaluate recommender --num-topics TOPICS --folds 1",
        "evaluate links --num-topics TOPICS",
    ],
}
TRAIN_OPTIONS = {
    "cplsa": "--num-topics TOPICS --views party",
    "events": "--num-modes TOPICS",
    "netplsa": "--num-topics TOPICS --links links.csv",
    "sentiment": "--num-topics TOPICS --positive positive.txt --negative negative.txt",
}
# `demo` has its own data, the job "web: start" covers `explore`, and `install-gensim` runs pip.
EXCLUDED_COMMANDS = {"demo", "explore", "install-gensim"}

ROOT_COMMAND = typer.main.get_command(cli.app)


def list_command_lines() -> list[tuple[str, str]]:
    """Return (model directory, command line) pairs. Raise LookupError if a command has none."""
    pairs = [
        (f"trained-{kind}", f"train {kind} {TRAIN_OPTIONS.get(kind, '--num-topics TOPICS')}")
        for kind in ROOT_COMMAND.commands["train"].commands
    ]
    pairs += [(model_name, line) for model_name, lines in COMMANDS.items() for line in lines]
    covered_names = {line.split()[0] for _, line in pairs}
    if missing_names := ROOT_COMMAND.commands.keys() - covered_names - EXCLUDED_COMMANDS:
        raise LookupError(f"COMMANDS has no line for: {', '.join(sorted(missing_names))}.")
    return pairs


def build_required_arguments(words: list[str], arguments: Arguments) -> list[str]:
    """Return a value for each required parameter of the command that `words` starts with."""
    command = ROOT_COMMAND.commands[words[0]]
    if isinstance(command, typer.core.TyperGroup):
        command = command.commands[words[1]]
    required_arguments = []
    for parameter in command.params:
        if parameter.required:
            if parameter.param_type_name == "option":
                required_arguments.append(parameter.opts[0])
            required_arguments.append(str(arguments[parameter.name]))
    return required_arguments


def iter_commands(arguments: Arguments) -> Iterator[tuple[str, list[str]]]:
    """Yield the name and the complete arguments of each `ctm` process."""
    text = arguments["text"][:500]
    placeholders = {"TOPICS": str(arguments["num_topics"]), "WORDS": text}
    arguments = arguments | {
        "destination": "exported",
        "earlier": "plsa",
        "log": "events.csv",
        "path": "vectors.npz",
        "target": "d1",
        "text": text,
    }
    for model_name, line in list_command_lines():
        words = [placeholders.get(word, word) for word in line.split()]
        if words[0] != "corpus" and model_name != "online":  # Their lines are complete.
            overrides = {"model": model_name, "documents": "docs.csv"}
            words += build_required_arguments(words, arguments | overrides)
        yield f"ctm {line}", words
