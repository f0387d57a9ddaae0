"""Building a gensim wheel from gensim's published files.

The C files in gensim's sdist come from Cython 0.29 and do not compile on Python 3.14 or later, and
one .pyx file is missing, so they cannot be regenerated. Its wheels contain the same files from
Cython 3.1, which are portable. The build uses the sdist with the C and C++ files of one wheel.
"""

import hashlib
import os
import shlex
import sys
import sysconfig
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from ctm_plugin.exceptions import InputError
from ctm_plugin.installer.pip_runner import Pip, PipError, run_process
from ctm_plugin.utils import log_status

VERSION = "4.4.0"
_COMPILER_ADVICE = (
    "Install them (Debian or Ubuntu: apt install g++; macOS: xcode-select --install; Windows: "
    "Microsoft C++ Build Tools) and run ctm install-gensim again, or use Python 3.13."
)


@dataclass(frozen=True)
class PinnedFile:
    """pip_options: what makes `pip download` select this file on any platform."""

    name: str
    sha256: str
    pip_options: tuple[str, ...]


SDIST = PinnedFile(
    f"gensim-{VERSION}.tar.gz",
    "a3f5b626da5518e79a479140361c663089fe7998df8ba52d56e1ded71ac5bdf5",
    ("--no-binary=gensim",),
)
SOURCE_WHEEL = PinnedFile(
    f"gensim-{VERSION}-cp313-cp313-manylinux_2_24_x86_64.manylinux_2_28_x86_64.whl",
    "9033b18920b7774e68eafacdbd87252ffa29382ec465ddb88bd036e00fc86365",
    (
        "--only-binary=:all:",
        "--implementation=cp",
        "--python-version=3.13",
        "--abi=cp313",
        "--platform=manylinux_2_28_x86_64",
    ),
)


def build_wheel(pip: Pip, directory: Path) -> Path:
    """Download, verify and compile gensim in directory, and return the path of the wheel."""
    check_toolchain()
    log_status(f"Downloading the source of gensim {VERSION}.")
    source_wheel = _download_pinned_file(pip, SOURCE_WHEEL, directory)
    sdist = _download_pinned_file(pip, SDIST, directory)
    source_directory = _extract_sources(sdist, source_wheel, directory)
    log_status("Compiling gensim. This takes a few minutes, once for each Python version.")
    output_directory = directory / "built"
    try:
        pip.run(
            "compile gensim",
            "wheel",
            "--no-deps",
            f"--wheel-dir={output_directory}",
            source_directory,
        )
    except PipError as error:
        if "Microsoft Visual C++" in error.output:
            raise _make_compiler_error("Microsoft Visual C++") from error
        raise
    (wheel,) = output_directory.glob("gensim-*.whl")
    return wheel


def check_toolchain() -> None:
    """Raise `InputError` if a compiler or Python.h is missing, before anything is downloaded."""
    if os.name == "nt":  # setuptools locates MSVC, which is normally not on PATH
        return
    for variable, default in (("CC", "cc"), ("CXX", "c++")):
        compiler = os.environ.get(variable) or sysconfig.get_config_var(variable) or default
        try:
            # On macOS the compiler's path exists even when the command line tools do not.
            is_working = run_process(*shlex.split(compiler), "--version").returncode == 0
        except (OSError, ValueError):
            is_working = False
        if not is_working:
            raise _make_compiler_error(f"{variable}={compiler}")
    header = Path(sysconfig.get_path("include")) / "Python.h"
    if not header.exists():
        raise InputError(
            f"Building gensim requires Python's C headers, but {header} does not exist. Install "
            f"them (Debian or Ubuntu: apt install python{sysconfig.get_python_version()}-dev) and "
            "run ctm install-gensim again."
        )


def _make_compiler_error(compiler: str) -> InputError:
    return InputError(
        f"pip found no gensim wheel for Python {sys.version_info.major}.{sys.version_info.minor}. "
        f"Building one requires C and C++ compilers, but {compiler} does not run. "
        + _COMPILER_ADVICE
    )


def _download_pinned_file(pip: Pip, file: PinnedFile, directory: Path) -> Path:
    # pip runs an sdist's setup.py while downloading it, so pip must check the hash first.
    requirements = directory / "requirements.txt"
    requirements.write_text(f"gensim=={VERSION} --hash=sha256:{file.sha256}\n", "utf-8")
    try:
        pip.run(
            f"download {file.name}",
            "download",
            "--no-deps",
            "--require-hashes",
            f"--requirement={requirements}",
            f"--dest={directory}",
            *file.pip_options,
        )
    except PipError as error:
        if "DO NOT MATCH THE HASHES" in error.output:
            raise _make_hash_error(file) from error
        raise
    path = directory / file.name
    if hashlib.sha256(path.read_bytes()).hexdigest() != file.sha256:
        raise _make_hash_error(file)
    return path


def _make_hash_error(file: PinnedFile) -> InputError:
    return InputError(
        f"The SHA-256 hash of the downloaded {file.name} is not the pinned {file.sha256}. "
        "Nothing was installed. Check pip's index and find-links settings (pip config list), "
        "and clear its cache (pip cache purge)."
    )


def _extract_sources(sdist: Path, source_wheel: Path, directory: Path) -> Path:
    source_directory = directory / f"gensim-{VERSION}"
    with tarfile.open(sdist) as tar_archive:
        tar_archive.extractall(directory, filter="data")
    with zipfile.ZipFile(source_wheel) as zip_archive:
        names = [name for name in zip_archive.namelist() if name.endswith((".c", ".cpp"))]
        zip_archive.extractall(source_directory, names)
    return source_directory
