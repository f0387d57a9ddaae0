"""`ctm install-gensim`."""

from ctm_plugin.cli.escaping import escape_control_characters
from ctm_plugin.cli.registration import Heading, create_app, register_command
from ctm_plugin.utils import log_status

app = create_app(heading=Heading.GENERAL)

_REPORTED_LINE_COUNT = 40


@register_command(app, "install-gensim")
def install_gensim() -> None:
    """Install gensim in this environment, if it is missing.

    Uses a published wheel if pip's index has one for this Python. Otherwise builds one from
    gensim's published files, pinned by SHA-256, which requires C and C++ compilers. The built wheel
    is cached for other environments.
    """
    from ctm_plugin.installer.gensim_wheel import ensure_gensim
    from ctm_plugin.installer.pip_runner import PipError

    try:
        print(f"gensim {ensure_gensim()} is installed.")
    except PipError as error:
        for line in error.output.splitlines()[-_REPORTED_LINE_COUNT:]:
            log_status(escape_control_characters(line))
        raise
