"""Fixtures that run `ctm` in this process, in a temporary directory."""

import copy
import json
from typing import NamedTuple

import pandas as pd
import pytest

from ctm_plugin.cli import main
from tests import synthetic_data


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def links():
    """Links between documents of one theme, each with a time."""
    rows = [(f"d{row}", f"d{row + 4}", row % 3) for row in range(150)]
    return pd.DataFrame(rows, columns=["source", "target", "time"])


@pytest.fixture
def run_command(capsys, tmp_path, monkeypatch, ctr, links):
    """Run `ctm` beside docs.csv, reads.csv, links.csv and `model`, a copy of the `ctr` fixture."""
    monkeypatch.chdir(tmp_path)
    synthetic_data.make_documents().to_csv("docs.csv", index=False)
    synthetic_data.make_reads().to_csv("reads.csv", index=False)
    links.to_csv("links.csv", index=False)
    copy.deepcopy(ctr).save("model")

    def run_main(command_line, *extra_arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            main([*command_line.split(), *extra_arguments])
        return Result(exit_info.value.code, *capsys.readouterr())

    return run_main


@pytest.fixture
def run_successfully(run_command):
    """Run a command that must exit with status 0."""

    def run_and_check(command_line, *extra_arguments):
        result = run_command(command_line, *extra_arguments)
        assert result.status == 0, result.err
        return result

    return run_and_check


@pytest.fixture
def read_output(run_successfully):
    """Run a command with --format json, and return its table."""

    def read_table(command_line, *extra_arguments):
        result = run_successfully(command_line, *extra_arguments, "--format", "json")
        return pd.DataFrame(json.loads(result.out))

    return read_table


@pytest.fixture
def check_output(read_output):
    """Assert that a command outputs the non-empty table `expected`, and return the output."""

    def compare_tables(command_line, expected):
        table = read_output(command_line)
        expected_records = json.loads(expected.to_json(orient="records", double_precision=15))
        assert expected_records
        pd.testing.assert_frame_equal(
            table, pd.DataFrame(expected_records), check_dtype=False, rtol=1e-6, atol=1e-12
        )
        return table

    return compare_tables
