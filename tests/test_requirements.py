"""No requirement may make pip resolve gensim on a Python for which it has no wheel."""

import tomllib
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]


@pytest.mark.parametrize(
    ("python_version", "expected"),
    [("3.13", {"gensim", "pyldavis"}), ("3.14", set()), ("3.15", set())],
)
def test_gensim_and_its_dependents_are_required_only_where_it_has_wheels(python_version, expected):
    lines = chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    names = {
        canonicalize_name(requirement.name)
        for requirement in map(Requirement, lines)
        if not requirement.marker or requirement.marker.evaluate({"python_version": python_version})
    }
    assert names & {"gensim", "pyldavis"} == expected
