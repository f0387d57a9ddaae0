"""Running pip for the current interpreter, with the user's pip configuration."""

import os
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import log_status


class PipError(InputError):
    """pip exited with a non-zero status. output: its standard output and standard error."""

    def __init__(self, action: str, output: str) -> None:
        super().__init__(
            f"pip could not {action}. Fix the cause in its output above, then run "
            "ctm install-gensim again."
        )
        self.output = output


def run_process(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    """Run a program to completion, with standard error merged into `stdout`."""
    return subprocess.run(
        arguments,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )


@dataclass(frozen=True)
class Pip:
    """command: the arguments that start pip, up to its subcommand."""

    command: tuple[str | Path, ...]

    @classmethod
    def find_executable(cls, temporary_directory: Path) -> Self:
        """Return the environment's pip, or bootstrap one in temporary_directory if it has none."""
        if find_spec("pip") is not None:
            # -P keeps modules in the working directory from shadowing pip's.
            return cls((sys.executable, "-P", "-m", "pip"))
        log_status("This environment has no pip. Using a temporary one.")
        environment = temporary_directory / "pip-environment"
        if run_process(sys.executable, "-P", "-m", "venv", environment).returncode != 0:
            raise InputError(
                f"{sys.executable} has neither pip nor a working ensurepip. Install pip into the "
                "environment (with uv: uv pip install pip), then run ctm install-gensim again."
            )
        python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        return cls((python, "-P", "-m", "pip", "--python", sys.executable))

    def run(self, action: str, *arguments: str | Path) -> None:
        """Run a pip subcommand. action: a verb phrase for the message of `PipError`."""
        # Output is captured, so a credentials prompt would be invisible and block forever.
        result = run_process(*self.command, *arguments, "--no-input", "--disable-pip-version-check")
        if result.returncode != 0:
            raise PipError(action, result.stdout)
