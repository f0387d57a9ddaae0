"""`ctm install-gensim`, with the real pip, a local package index and a fake gensim."""

import dataclasses
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
import zipfile
from pathlib import Path

import lazy_loader
import pytest

from ctm_plugin.cli import main
from ctm_plugin.installer import gensim_build, gensim_wheel, pip_runner

ROOT = Path(__file__).parents[2]
METADATA = "Metadata-Version: 2.1\nName: gensim\nVersion: {version}\n"

# Like gensim's, this sdist builds only after its C files are replaced.
BUILD_BACKEND = """
import os, shutil
from pathlib import Path

def prepare_metadata_for_build_wheel(metadata_directory, config_settings=None):
    Path(os.environ["BACKEND_MARKER"]).touch()
    directory = Path(metadata_directory, "gensim-4.4.0.dist-info")
    directory.mkdir()
    shutil.copy("PKG-INFO", directory / "METADATA")
    return directory.name

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    for name in ("inner.c", "corpusfile.cpp"):
        assert Path("gensim", name).read_text() == "Cython 3", f"cannot compile {name}"
    assert not Path("gensim", "inner.so").exists()
    return Path(shutil.copy("gensim-4.4.0-py3-none-any.whl", wheel_directory)).name
"""


def write_wheel(directory, version, *, name=None, files=None):
    path = directory / (name or f"gensim-{version}-py3-none-any.whl")
    metadata_directory = f"gensim-{version}.dist-info"
    contents = {
        "gensim/__init__.py": f"__version__ = {version!r}",
        f"{metadata_directory}/METADATA": METADATA.format(version=version),
        f"{metadata_directory}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    } | (files or {})
    record_name = f"{metadata_directory}/RECORD"
    contents[record_name] = "".join(f"{member},,\n" for member in [*contents, record_name])
    with zipfile.ZipFile(path, "w") as archive:
        for member, text in contents.items():
            archive.writestr(member, text)
    return path


def write_sdist(index_directory, source_directory):
    (source_directory / "gensim").mkdir(parents=True)
    contents = {
        "pyproject.toml": (
            '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
        ),
        "backend.py": BUILD_BACKEND,
        "PKG-INFO": METADATA.format(version="4.4.0"),
        "gensim/inner.c": "Cython 0.29",
        "gensim/corpusfile.cpp": "Cython 0.29",
    }
    for name, text in contents.items():
        (source_directory / name).write_text(text)
    write_wheel(source_directory, "4.4.0")
    with tarfile.open(index_directory / gensim_build.SDIST.name, "w:gz") as archive:
        archive.add(source_directory, "gensim-4.4.0")


def set_pinned_hash(monkeypatch, constant_name, index_directory):
    file = getattr(gensim_build, constant_name)
    sha256 = hashlib.sha256((index_directory / file.name).read_bytes()).hexdigest()
    monkeypatch.setattr(gensim_build, constant_name, dataclasses.replace(file, sha256=sha256))


@pytest.fixture
def index_directory(tmp_path, monkeypatch):
    """The only source of packages, with gensim's pinned file names and its 0.10 wheel."""
    directory = tmp_path / "index"
    directory.mkdir()
    write_wheel(directory, "0.10.1")
    write_sdist(directory, tmp_path / "source")
    sources = {"gensim/inner.c": "Cython 3", "gensim/corpusfile.cpp": "Cython 3"}
    # A foreign platform, so that the wheel is not installable under Python 3.13 either.
    source_wheel = gensim_build.SOURCE_WHEEL
    source_wheel = dataclasses.replace(
        source_wheel,
        name=source_wheel.name.replace("x86_64", "s390x"),
        pip_options=tuple(option.replace("x86_64", "s390x") for option in source_wheel.pip_options),
    )
    monkeypatch.setattr(gensim_build, "SOURCE_WHEEL", source_wheel)
    write_wheel(directory, "4.4.0", name=source_wheel.name, files=sources | {"gensim/inner.so": ""})
    set_pinned_hash(monkeypatch, "SDIST", directory)
    set_pinned_hash(monkeypatch, "SOURCE_WHEEL", directory)
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    variables = {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_NO_CACHE_DIR": "1",
        "PIP_FIND_LINKS": directory.as_uri(),
        "XDG_CACHE_HOME": tmp_path / "cache",
        "LOCALAPPDATA": tmp_path / "cache",
        "BACKEND_MARKER": tmp_path / "backend_ran",
        # The fake compiles nothing, so any program that accepts --version will do.
        "CC": f'"{sys.executable}"',
        "CXX": f'"{sys.executable}"',
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    return directory


@pytest.fixture
def site_directory(tmp_path, index_directory, monkeypatch):
    """Point the installer at an empty virtual environment, and return its site-packages."""
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": environment, "platbase": environment})
    python = shutil.which("python", path=paths["scripts"])
    # This environment's pip, because bootstrapping one for each test takes seconds.
    pip = pip_runner.Pip((sys.executable, "-m", "pip", "--python", python))
    monkeypatch.setattr(pip_runner.Pip, "find_executable", lambda temporary_directory: pip)
    monkeypatch.setattr(sys, "executable", python)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    # The package root imports lazy_loader; the installer needs only the standard library.
    shutil.copytree(Path(lazy_loader.__file__).parent, Path(paths["purelib"], "lazy_loader"))
    return Path(paths["purelib"])


@pytest.fixture
def run_command(site_directory, capsys):
    def run_installation(expected_status):
        with pytest.raises(SystemExit) as exit_info:
            main(["install-gensim"])
        output = "".join(capsys.readouterr())
        assert exit_info.value.code == expected_status, output
        assert (site_directory / "gensim").exists() == (expected_status == 0)
        return output

    return run_installation


def test_usable_gensim_is_not_reinstalled(run_command, site_directory):
    (site_directory / "gensim").mkdir()
    (site_directory / "gensim" / "__init__.py").write_text("__version__ = '4.10.0'")
    assert run_command(0) == "gensim 4.10.0 is installed.\n"


def test_published_wheel_replaces_old_version_without_compiler(
    run_command, index_directory, site_directory, monkeypatch
):
    shutil.unpack_archive(index_directory / "gensim-0.10.1-py3-none-any.whl", site_directory, "zip")
    write_wheel(index_directory, "4.5.0")
    monkeypatch.setenv("CC", "absent-compiler")
    assert "gensim 4.5.0 is installed" in run_command(0)


def test_built_wheel_is_cached_and_repairs_damaged_installation(
    run_command, site_directory, monkeypatch
):
    output = run_command(0)
    assert "Compiling" in output
    assert "gensim 4.4.0 is installed" in output
    (site_directory / "gensim" / "__init__.py").write_text("raise ValueError")
    monkeypatch.setenv("CC", "absent-compiler")
    assert "gensim 4.4.0 is installed" in run_command(0)


@pytest.mark.parametrize("is_truncated", [True, False])
def test_unusable_cached_wheel_is_rebuilt(run_command, is_truncated):
    cache_directory = gensim_wheel.get_cache_directory()
    cache_directory.mkdir(parents=True)
    wheel = write_wheel(cache_directory, "4.4.0", files={"gensim/__init__.py": "raise ValueError"})
    if is_truncated:
        wheel.write_bytes(wheel.read_bytes()[:200])
    assert "Compiling" in run_command(0)
    assert b"__version__" in wheel.read_bytes()


def test_unwritable_cache_does_not_prevent_installation(run_command, tmp_path):
    (tmp_path / "cache").write_text("a file, not a directory")
    assert "not cached" in run_command(0)


@pytest.mark.skipif(os.name == "nt", reason="setuptools locates the compiler on Windows")
@pytest.mark.parametrize("variable", ["CC", "CXX"])
def test_missing_compiler_is_reported_before_download(run_command, variable, monkeypatch):
    monkeypatch.setenv(variable, "absent-compiler")
    output = run_command(2)
    assert f"{variable}=absent-compiler does not run" in output
    assert "Downloading" not in output


@pytest.mark.parametrize("constant_name", ["SDIST", "SOURCE_WHEEL"])
def test_hash_mismatch_stops_before_any_downloaded_code_runs(
    run_command, constant_name, index_directory, tmp_path
):
    name = getattr(gensim_build, constant_name).name
    with (index_directory / name).open("ab") as file:
        file.write(b"\0")
    assert f"hash of the downloaded {name} is not the pinned" in run_command(2)
    assert not (tmp_path / "backend_ran").exists()


def test_build_failure_shows_pip_output(run_command, index_directory, monkeypatch):
    write_wheel(index_directory, "4.4.0", name=gensim_build.SOURCE_WHEEL.name)
    set_pinned_hash(monkeypatch, "SOURCE_WHEEL", index_directory)
    output = run_command(2)
    assert "cannot compile inner.c" in output
    assert "Error: pip could not compile gensim" in output


def test_environment_without_pip_gets_gensim_and_no_pip(index_directory, site_directory):
    write_wheel(index_directory, "4.5.0")
    script = "from ctm_plugin.installer.gensim_wheel import ensure_gensim; print(ensure_gensim())"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "4.5.0\n", result.stderr
    assert (site_directory / "gensim").exists()
    assert not (site_directory / "pip").exists()
