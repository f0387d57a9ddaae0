"""The root command, and the reporting of errors and warnings that recipes share with it."""

import sys
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option, Typer

from ctm_plugin import __version__
from ctm_plugin.cli.commands import (
    authors,
    context,
    corpus,
    demo,
    documents,
    evaluate,
    events,
    explore,
    install,
    links,
    recommend,
    sentiment,
    topics,
    train,
    trends,
    updates,
)
from ctm_plugin.cli.escaping import escape_control_characters
from ctm_plugin.cli.output import Output
from ctm_plugin.cli.registration import Heading, create_app
from ctm_plugin.cli.signals import exit_on_termination
from ctm_plugin.cli.status import log_to_standard_error, logger
from ctm_plugin.exceptions import DataWarning, InputError

if TYPE_CHECKING:
    import pandas as pd

_INPUT_ERROR_STATUS = 2

app = create_app("Named topics, recommendations and trends from documents.")
app.add_typer(demo.app)
app.add_typer(explore.app)
app.add_typer(install.app)
app.add_typer(train.app, name="train", rich_help_panel=Heading.TRAINING)
app.add_typer(evaluate.app, name="evaluate", rich_help_panel=Heading.TRAINING)
app.add_typer(corpus.app)
app.add_typer(topics.app)
app.add_typer(documents.app)
app.add_typer(recommend.app)
app.add_typer(updates.app)
app.add_typer(trends.app)
app.add_typer(context.app)
app.add_typer(sentiment.app)
app.add_typer(links.app)
app.add_typer(authors.app)
app.add_typer(events.app)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(__version__)
        raise Exit


@app.callback()
def _parse_root_options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main(args: Sequence[str] | None = None) -> None:
    """Run `ctm` with `args`, by default the process's arguments, and raise `SystemExit`."""
    _run_app(app, args, "ctm")


def recipe(function: Callable[..., None]) -> None:
    """Run a script's function as a typer command that reports errors as `ctm` does."""
    script = create_app()
    script.command(help=sys.modules[function.__module__].__doc__)(function)
    _run_app(script)


def show(table: "pd.DataFrame") -> None:
    """Print a table as `ctm` does: aligned, and with control characters escaped."""
    Output().write_table(table)
    if sys.stdout.isatty():
        print()


def _log_warning(message: Warning | str, *args: object, **kwargs: object) -> None:
    """Replace `warnings.showwarning`, omitting the category and the source location."""
    logger.warning("Warning: %s", escape_control_characters(str(message)))


def _run_app(
    typer_app: Typer, args: Sequence[str] | None = None, program_name: str | None = None
) -> None:
    with exit_on_termination(), log_to_standard_error(), warnings.catch_warnings():
        warnings.simplefilter("default", DataWarning)
        warnings.showwarning = _log_warning
        try:
            typer_app(args, prog_name=program_name)
        except (InputError, OSError, UnicodeError) as error:
            logger.error("Error: %s", escape_control_characters(str(error)))
            sys.exit(_INPUT_ERROR_STATUS)
        except MemoryError:
            logger.error(
                "Error: out of memory. Lower --num-topics or --keep-n, or use fewer documents."
            )
            sys.exit(_INPUT_ERROR_STATUS)
