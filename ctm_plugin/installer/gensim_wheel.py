"""Installing the first available gensim wheel: published, cached, or newly built."""

import os
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from ctm_plugin.exceptions import InputError
from ctm_plugin.installer.gensim_build import VERSION, build_wheel
from ctm_plugin.installer.pip_runner import Pip, PipError, run_process
from ctm_plugin.utils import MINIMUM_VERSION, log_status

_IMPORT_SCRIPT = """
from ctm_plugin.utils.gensim_dependency import require_gensim
require_gensim()
import gensim
print(gensim.__version__)
"""


class GensimImportError(InputError):
    """gensim is absent, too old, or fails on import."""


def ensure_gensim() -> str:
    """Install gensim unless a supported version already imports, and return its version."""
    try:
        return get_installed_version()
    except GensimImportError:
        log_status("Searching pip's index for a gensim wheel.")
    with TemporaryDirectory(prefix="ctm-gensim-", ignore_cleanup_errors=True) as name:
        directory = Path(name)
        pip = Pip.find_executable(directory)
        if published_wheel := _download_published_wheel(pip, directory / "published"):
            return _install_wheel(pip, published_wheel)
        if cached_wheel := _find_cached_wheel():
            try:
                return _install_wheel(pip, cached_wheel)
            except GensimImportError:
                log_status("The cached wheel does not import in this environment. Rebuilding it.")
        built_wheel = build_wheel(pip, directory)
        _store_wheel(built_wheel)
        return _install_wheel(pip, built_wheel)


def get_installed_version() -> str:
    """Import gensim in a subprocess, so that no file that pip must replace stays loaded here."""
    result = run_process(sys.executable, "-P", "-W", "ignore", "-c", _IMPORT_SCRIPT)
    last_line = result.stdout.strip().rpartition("\n")[2]
    if result.returncode != 0:
        raise GensimImportError(f"gensim does not import in {sys.executable}: {last_line}")
    return last_line


def get_cache_directory() -> Path:
    """Return the user's cache directory for wheels of this gensim version, ABI and platform."""
    if root := os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME"):
        cache_root = Path(root)
    else:
        cache_root = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    tag = f"{sysconfig.get_config_var('SOABI')}-{sysconfig.get_platform()}"
    return cache_root / "ctm_plugin" / f"gensim-{VERSION}-{tag}"


def _download_published_wheel(pip: Pip, directory: Path) -> Path | None:
    try:
        # Without the lower bound, pip selects the pure-Python wheel of gensim 0.10.
        pip.run(
            "download a gensim wheel",
            "download",
            "--no-deps",
            "--only-binary=:all:",
            f"--dest={directory}",
            f"gensim>={MINIMUM_VERSION}",
        )
    except PipError as error:
        if "No matching distribution" in error.output:
            return None
        raise
    return next(directory.glob("gensim-*.whl"))


def _find_cached_wheel() -> Path | None:
    # A ZIP file's index is at its end, so an interrupted copy is not a ZIP file.
    return next(filter(zipfile.is_zipfile, get_cache_directory().glob("gensim-*.whl")), None)


def _store_wheel(wheel: Path) -> None:
    cache_directory = get_cache_directory()
    try:
        cache_directory.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(wheel, cache_directory / wheel.name)
    except OSError as error:
        log_status(f"The wheel was not cached: {error}")


def _install_wheel(pip: Pip, wheel: Path) -> str:
    log_status(f"Installing {wheel.name}.")
    # The first call replaces a damaged copy of the same version without reinstalling NumPy.
    pip.run("install gensim", "install", "--force-reinstall", "--no-deps", wheel)
    pip.run("install gensim's dependencies", "install", wheel)
    return get_installed_version()
