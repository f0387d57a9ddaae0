"""Invalid input exits with status 2 and one message that names the option or the value."""

import logging
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("command_line", "expected_terms"),
    [
        ("train lda docs.csv new --text body", ["'body'", "theme"]),
        ("train lda absent.csv new", ["absent.csv"]),
        ("train lda docs.csv new --num-topics 900", ["900"]),
        ("train lda docs.csv new --lang klingon", ["lang", "klingon"]),
        ("train lda docs.csv new --nlp absent", ["--nlp", "'absent'"]),
        ("train lda docs.csv new --partitions 2", ["--partitions", "--scheduler"]),
        ("train lda docs.csv new --plot absent/trace.html", ["--plot", "trace.html"]),
        ("train lda docs.csv .", ["model"]),
        ("train ctr docs.csv new --reads docs.csv", ["'user'", "docs.csv"]),
        ("train plsa docs.csv new --seed-words comet", ["--seed-words", "'comet'"]),
        ("evaluate topics docs.csv --num-topics 2,x", ["--num-topics", "2,x"]),
        ("recommend model --user nobody", ["user", "'nobody'"]),
        ("recommend model --user u1 -n 0", ["n must", "0"]),
        ("recommend model --user u1 --all", ["--user", "--all"]),
        ("recommend model --reasons --explain", ["--reasons", "--explain"]),
        ("label model --topic 1", ["--topic", "--name"]),
        ("add model", ["--documents", "--reads"]),
        ("remove model", ["--item", "--user"]),
        ("topics absent", ["absent"]),
        ("view model", ["'ctr'", "train cplsa`"]),
        ("links model --id d0", ["'ctr'", "train offsets|rtm`"]),
        ("annotate model docs.csv --output docs.csv", ["--output", "docs.csv"]),
        ("topics model --output model/manifest.json", ["--output", "model"]),
        ("topics model --output topics.xlsx", ["--output", ".xlsx"]),
        ("topics model --output figure.html", ["--output", "--plot"]),
        ("topics model --plot docs.csv", ["--plot", ".html"]),
        ("topics model --plot same.html --output same.html", ["--output", "same.html"]),
        ("export model model", ["model", "ctr"]),
    ],
)
def test_invalid_input_gets_one_message_and_changes_no_file(
    run_command, command_line, expected_terms
):
    files = read_files()
    result = run_command(command_line)
    assert result.status == 2
    assert result.out == ""
    (message,) = result.err.splitlines()
    assert message.startswith("Error: ")
    assert [term for term in expected_terms if term not in message] == []
    assert read_files() == files
    assert not Path("new").exists()


def read_files():
    """Return the content of every file below the working directory, except empty lock files."""
    paths = [path for path in Path().rglob("*") if path.is_file() and path.stat().st_size]
    return {path: path.read_bytes() for path in paths}


@pytest.mark.parametrize(
    "arguments",
    [
        "lda",
        "ctr --reads absent.csv",
        "ctpf --reads absent.csv",
        "plsa",
        "cplsa --views year",
        "sentiment --positive absent.txt --examples absent.csv",
        "netplsa --links absent.csv",
        "rtm --links absent.csv",
        "offsets --links absent.csv",
        "authors",
        "events",
    ],
)
def test_parameters_are_validated_before_any_file_is_read(run_command, arguments):
    result = run_command(f"train {arguments} absent.csv new --iterations -7")
    assert result.status == 2
    assert "iterations" in result.err
    assert "-7" in result.err


def test_logger_is_restored_after_a_command(run_command):
    logger = logging.getLogger("ctm_plugin")
    initial_state = (logger.level, list(logger.handlers))
    assert run_command("topics absent").status == 2
    assert (logger.level, logger.handlers) == initial_state
