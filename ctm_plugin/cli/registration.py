"""Registering commands under help headings, with dataclasses as reusable groups of options."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, cast

from typer import Typer
from typer.core import TyperCommand, TyperGroup

from ctm_plugin.cli.output_files import check_output_paths

if TYPE_CHECKING:
    from typer._click import Context, HelpFormatter

# click indents a row by two columns and separates its two parts by two more; two are a margin.
_ROW_PADDING = 6


class Heading(StrEnum):
    """The sections of `ctm --help`."""

    GENERAL = "General"
    TRAINING = "Training and evaluation"
    TOPICS = "Topics"
    DOCUMENTS = "Documents"
    RECOMMENDATIONS = "Recommendations (ctr, ctpf)"
    UPDATES = "Updates without retraining"
    TRENDS = "Trends"
    CONTEXTS = "Contexts (cplsa)"
    SENTIMENT = "Sentiment"
    LINKS = "Links (offsets, rtm, netplsa)"
    AUTHORS = "Authors"
    EVENTS = "Events"


class _SectionedGroup(TyperGroup):
    """Lists commands under headings, which typer does only in its rich help."""

    def format_commands(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        commands = cast(dict[str, TyperCommand | TyperGroup], self.commands)
        name_width = max(map(len, commands))
        summary_width = formatter.width - name_width - _ROW_PADDING
        sections: dict[str, list[tuple[str, str]]] = {}
        for name, command in commands.items():
            rows = sections.setdefault(command.rich_help_panel or "Commands", [])
            rows.append((name.ljust(name_width), command.get_short_help_str(summary_width)))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def create_app(description: str = "", *, heading: Heading | None = None) -> Typer:
    """Return a typer app whose commands are listed under `heading`."""
    return Typer(
        cls=_SectionedGroup,
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_help_panel=heading,
        rich_markup_mode=None,  # importing rich would dominate the time that help takes
        pretty_exceptions_enable=False,
    )


def register_command[Command: Callable[..., None]](
    app: Typer, name: str
) -> Callable[[Command], Command]:
    """Register a function as the command `name`. A dataclass parameter expands to its fields."""

    def register_function(function: Command) -> Command:
        parameters = list(_flatten_parameters(function))

        @wraps(function)
        def run_command(**values: object) -> None:
            paths = {key: value for key, value in values.items() if isinstance(value, Path)}
            check_output_paths(paths)
            _call_with_groups(function, values)

        run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run_command.__annotations__ = {
            parameter.name: parameter.annotation for parameter in parameters
        }
        app.command(name, rich_help_panel=app.rich_help_panel)(run_command)
        return function

    return register_function


def _flatten_parameters(function: Callable[..., object]) -> Iterator[inspect.Parameter]:
    """Yield the parameters of `function`, with each dataclass replaced by its fields."""
    for parameter in inspect.signature(function).parameters.values():
        if _is_option_group(parameter):
            yield from _flatten_parameters(parameter.annotation)
        else:
            yield parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)


def _call_with_groups(function: Callable[..., object], values: Mapping[str, object]) -> object:
    """Call `function`, constructing each of its dataclass arguments from the flat `values`."""
    arguments = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if _is_option_group(parameter):
            arguments[name] = _call_with_groups(parameter.annotation, values)
        else:
            arguments[name] = values[name]
    return function(**arguments)


def _is_option_group(parameter: inspect.Parameter) -> bool:
    return is_dataclass(parameter.annotation)
