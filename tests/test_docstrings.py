"""Every public class, function and method has a complete numpydoc docstring whose example runs."""

import copy
import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import ctm_plugin as ctm

API_PAGE = Path(__file__).parents[1] / "docs" / "api.md"


def iter_public_objects():
    """Yield the name and object of each public class and function, and of the methods we define."""
    modules = [ctm, ctm.plots, import_module("ctm_plugin.explorer")]
    members = [(name, getattr(module, name)) for module in modules for name in module.__all__]
    members.append(("TopicPipe", import_module("ctm_plugin.component.pipe").TopicPipe))
    for name, member in members:
        yield name, member
        for method_name, method in inspect.getmembers(member) if inspect.isclass(member) else ():
            is_ours = (inspect.isfunction(method) or inspect.ismethod(method)) and str(
                getattr(method, "__module__", "")
            ).startswith("ctm_plugin")
            is_public = not method_name.startswith("_")
            # The base class of Topics is its internal representation.
            if is_ours and is_public and "TopicParameters" not in method.__qualname__:
                yield f"{name}.{method_name}", method


PUBLIC_OBJECTS = {
    f"{member.__module__.removeprefix('ctm_plugin.')}.{member.__qualname__}": member
    for _, member in iter_public_objects()
}


@pytest.fixture(scope="module")
def namespace():
    names = {}
    exec(re.search(r"```python\n(.*?)```", API_PAGE.read_text("utf-8"), re.DOTALL)[1], names)
    return names


def get_section(docstring, title):
    match = re.search(
        rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n---|\Z)", docstring, re.DOTALL | re.MULTILINE
    )
    return match[1] if match else ""


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_docstring_describes_every_parameter(name):
    member = PUBLIC_OBJECTS[name]
    docstring = inspect.getdoc(member)
    if inspect.isclass(member) and issubclass(member, BaseException):
        assert docstring
        return
    sections = get_section(docstring, "Parameters")
    if member is ctm.Topics:  # Users get one from a model, and do not construct it.
        sections = get_section(docstring, "Attributes")
    entries = re.findall(r"^(\S[^:\n]*)(?::.*)?\n    \S", sections, re.MULTILINE)
    described = {name.strip(" *") for entry in entries for name in entry.split(",")}
    assert set(inspect.signature(member).parameters) - {"self"} <= described
    assert ">>>" in get_section(docstring, "Examples")


@pytest.mark.parametrize(
    "name",
    [name for name, member in PUBLIC_OBJECTS.items() if ">>>" in (inspect.getdoc(member) or "")],
)
def test_docstring_example_runs(name, namespace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mutable_names = ("documents", "reads", "links", "corpus", "lda", "ctr")
    names = namespace | copy.deepcopy({name: namespace[name] for name in mutable_names})
    example = doctest.DocTestParser().get_doctest(
        inspect.getdoc(PUBLIC_OBJECTS[name]), names, name, None, 0
    )
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    assert runner.run(example).failed == 0
