"""Commands that query a model of event modes."""

from typing import Annotated

from typer import Option

import ctm_plugin as ctm
from ctm_plugin.cli.loading import load_model
from ctm_plugin.cli.options import Bins, ModelDirectory, ResultCount
from ctm_plugin.cli.output import Output
from ctm_plugin.cli.parsing import parse_bins
from ctm_plugin.cli.registration import Heading, create_app, register_command

app = create_app(heading=Heading.EVENTS)


@register_command(app, "modes")
def list_modes(model: ModelDirectory, output: Output, n: ResultCount = 5) -> None:
    """List each mode's main senders and receivers."""
    output.write_table(load_model(model, ctm.EventModes).modes(n))


@register_command(app, "activity")
def count_events(model: ModelDirectory, output: Output, bins: Bins = None) -> None:
    """Count each mode's events by period."""
    output.write_table(load_model(model, ctm.EventModes).activity(parse_bins(bins)))


@register_command(app, "receivers")
def suggest_receivers(
    model: ModelDirectory,
    source: Annotated[str, Option("--source", help="The sender's id.")],
    output: Output,
    n: ResultCount = 10,
) -> None:
    """List a sender's most probable receivers."""
    output.write_table(load_model(model, ctm.EventModes).suggest_receivers(source, n))
