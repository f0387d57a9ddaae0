"""The kernel cache, including the private numba attributes whose renaming would fail silently."""

import ast
import runpy
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import caching
from numba.core.errors import NumbaError

from ctm_plugin.numerics import jit

PACKAGE_DIRECTORY = Path(jit.__file__).parents[1]


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    """Return a function that decorates one cacheable function anew, as a new process would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    path = tmp_path / "module.py"
    path.write_text("def double(value):\n    return 2 * value\n")
    return lambda: jit.kernel(runpy.run_path(str(path), run_name=__name__)["double"])


def count_cache_hits(function):
    assert function(3) == 6
    return function.stats.cache_hits.total()


def test_dispatcher_uses_assigned_cache(load_kernel):
    assert count_cache_hits(load_kernel()) == 0
    assert count_cache_hits(load_kernel()) == 1


def test_source_stamp_invalidates_cache_of_unchanged_file(load_kernel, monkeypatch):
    count_cache_hits(load_kernel())
    monkeypatch.setattr(jit, "_compute_package_digest", lambda: "digest after another file changed")
    assert count_cache_hits(load_kernel()) == 0
    assert count_cache_hits(load_kernel()) == 1


@pytest.mark.parametrize("decorator", ["kernel", "inlined", "intrinsic"])
def test_digest_depends_only_on_files_with_compiled_code(tmp_path, decorator):
    (tmp_path / "compiled.py").write_text(f"@{decorator}\ndef get_value(): return 1")
    digest = jit.compute_source_digest(tmp_path)
    (tmp_path / "interpreted.py").write_text("value = 1")
    assert jit.compute_source_digest(tmp_path) == digest
    (tmp_path / "compiled.py").write_text(f"@{decorator}\ndef get_value(): return 2")
    assert jit.compute_source_digest(tmp_path) != digest


def has_compiler_import(source):
    """Return whether `source` imports numba or the jit module, under any name."""
    imported_names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                imported_names.update(f"{prefix}{alias.name}".split("."))
    return bool(imported_names & {"numba", "jit"})


def test_digest_covers_every_module_that_imports_the_compiler(tmp_path):
    paths = [
        path
        for path in PACKAGE_DIRECTORY.rglob("*.py")
        if path.name not in ("jit.py", "__init__.py") and has_compiler_import(path.read_bytes())
    ]
    assert PACKAGE_DIRECTORY / "numerics" / "simd.py" in paths
    empty_digest = jit.compute_source_digest(tmp_path)
    for path in paths:
        (tmp_path / "module.py").write_bytes(path.read_bytes())
        assert jit.compute_source_digest(tmp_path) != empty_digest, path


def test_kernel_runs_without_a_writable_cache_directory(monkeypatch):
    def raise_permission_error(self):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", raise_permission_error)
    double = jit.kernel(lambda value: 2 * value)
    assert double(3) == 6
    assert double.stats.cache_path is None


def test_inlined_function_compiles_without_reference_counting():
    get_first = jit.inlined(lambda values: values[0])
    allocate_array = jit.inlined(lambda length: np.empty(length))
    assert numba.njit(lambda values: get_first(values))(np.array([7])) == 7
    with pytest.raises(NumbaError, match="NRT"):
        numba.njit(lambda length: allocate_array(length))(1)
