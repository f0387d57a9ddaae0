"""Parsing option values that have a syntax of their own."""

import re
from collections.abc import Mapping

from ctm_plugin.exceptions import InputError
from ctm_plugin.utils import format_value

type ColumnBins = str | float | list[str]

_CUTS_PREFIX = "cuts:"
_CONDITION_PATTERN = re.compile(r"\s*([^<>=!]+?)\s*(>=|<=|=)\s*([^<>=\s].*?)\s*")
_BOUND_KEYS = {">=": "min", "<=": "max"}
_MAX_CUTOFF_COUNT = 1000


def parse_bins(text: str | None) -> ColumnBins | dict[str, ColumnBins] | None:
    """Parse --bins, which may start with COLUMN=."""
    if text is None:
        return None
    if "=" in text:
        column, _, column_bins = text.rpartition("=")
        return {column: parse_column_bins(column_bins)}
    return parse_column_bins(text)


def parse_column_bins(text: str) -> ColumnBins:
    """Parse a period's name, a bin width, or cuts:A,B."""
    if text.startswith(_CUTS_PREFIX):
        return text.removeprefix(_CUTS_PREFIX).split(",")
    is_number = text.replace(".", "", 1).isdecimal()
    return float(text) if is_number else text


def parse_assignments(option: str, assignments: list[str] | None) -> dict[str, list[str]]:
    """Group the values of a repeated NAME=VALUE option by name."""
    values_by_name: dict[str, list[str]] = {}
    for assignment in assignments or []:
        name, equals_sign, value = assignment.partition("=")
        if not equals_sign:
            raise InputError(f"{option} must be NAME=VALUE; got {format_value(assignment)}.")
        values_by_name.setdefault(name, []).append(value)
    return values_by_name


def parse_conditions(texts: list[str] | None) -> dict[str, list[str] | dict[str, str]] | None:
    """Parse --where. Several values of one column are alternatives."""
    values: dict[str, list[str]] = {}
    bounds: dict[str, dict[str, str]] = {}
    for text in texts or []:
        if not (match := _CONDITION_PATTERN.fullmatch(text)):
            raise InputError(
                "--where must be COLUMN=VALUE, 'COLUMN>=VALUE' or 'COLUMN<=VALUE', with the quotes "
                f"in a shell; got {format_value(text)}."
            )
        column, operator, value = match.groups()
        if operator == "=":
            values.setdefault(column, []).append(value)
        elif bounds.setdefault(column, {}).setdefault(_BOUND_KEYS[operator], value) != value:
            raise InputError(f"--where has {operator} twice for {format_value(column)}. Omit one.")
        if column in values and column in bounds:
            raise InputError(
                f"--where has both a value and a bound for {format_value(column)}. Omit one."
            )
    return {**values, **bounds} or None


def parse_cutoffs(texts: list[str] | None) -> int | list[str] | None:
    """Parse --cutoffs. A single small integer is a count, and anything else is times."""
    match texts:
        case [text] if text.isdecimal() and int(text) <= _MAX_CUTOFF_COUNT:
            return int(text)
    return texts or None


def parse_event_weights(values: list[str] | None) -> dict[str, float] | None:
    """Parse --event-weights: comma-separated NAME=NUMBER assignments."""
    weights = {}
    for name, texts in parse_assignments("--event-weights", split_on_commas(values)).items():
        try:
            (weights[name],) = map(float, texts)
        except ValueError:
            raise InputError(
                "--event-weights needs one number for each event, as in view=1,save=4; "
                f"got {', '.join(map(format_value, texts))} for {format_value(name)}."
            ) from None
    return weights or None


def split_on_commas(values: list[str] | None) -> list[str]:
    """Flatten a repeatable option whose values may each be a comma-separated list."""
    return [element for value in values or [] for element in value.split(",")]


def parse_integers(option: str, values: list[str] | None) -> list[int]:
    """Parse a repeatable option of comma-separated integers."""
    try:
        return [int(element) for element in split_on_commas(values)]
    except ValueError:
        raise InputError(
            f"{option} must be integers, such as 10,20,50; got {format_value(values)}."
        ) from None


def reject_options(values: Mapping[str, object], required_option: str) -> None:
    """Raise for the first option whose value is not None. Each needs `required_option`."""
    for option, value in values.items():
        if value is not None:
            raise InputError(f"{option} requires {required_option}. Pass that, or omit {option}.")
