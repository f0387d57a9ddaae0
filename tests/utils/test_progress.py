import logging
import subprocess
import sys

from ctm_plugin.utils.progress import log_status


def test_status_is_logged_at_info_level(caplog):
    with caplog.at_level(logging.INFO, "ctm_plugin"):
        log_status("100% of the input was read.")
    assert caplog.record_tuples == [("ctm_plugin", logging.INFO, "100% of the input was read.")]


def test_modules_of_the_cli_help_import_no_numpy_and_print_no_status():
    script = """
import sys
import ctm_plugin.exceptions
from ctm_plugin.utils import dependencies, progress, validation, warnings
progress.log_status("Compiling.")
print("numpy" in sys.modules)
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.stdout == "False\n"
    assert process.stderr == ""
