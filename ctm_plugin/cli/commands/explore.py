"""`ctm explore`: the web app."""

from contextlib import suppress
from typing import Annotated

from typer import Option

from ctm_plugin.cli.loading import load_pipeline
from ctm_plugin.cli.options import ModelDirectory, PipelineName
from ctm_plugin.cli.registration import Heading, create_app, register_command

app = create_app(heading=Heading.GENERAL)


@register_command(app, "explore")
def serve_explorer(
    model: ModelDirectory,
    port: Annotated[int, Option("--port", help="The TCP port; 0 selects a free one.")] = 8000,
    host: Annotated[
        str, Option("--host", help="The address to bind. Any but loopback requires --token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None, Option("--token", envvar="CTM_TOKEN", help="The access token to require.")
    ] = None,
    allowed_hosts: Annotated[
        list[str] | None, Option("--allow-host", help="A Host header to accept; repeatable.")
    ] = None,
    time_column: Annotated[
        str | None, Option("--time", help="The column for trends.  [default: a date or year]")
    ] = None,
    pipeline_name: PipelineName = None,
) -> None:
    """Serve a model's web pages and JSON API."""
    from ctm_plugin.explorer import serve

    with suppress(KeyboardInterrupt):
        serve(
            model,
            host=host,
            port=port,
            token=token,
            hosts=allowed_hosts or [],
            time=time_column,
            nlp=load_pipeline(pipeline_name),
        )
