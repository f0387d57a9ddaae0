"""A MkDocs hook that appends every command's help to commands.md, so that it cannot go stale."""

from collections.abc import Iterator
from textwrap import indent
from typing import Any

import typer

from ctm_plugin import cli


def iter_help_sections(command: Any, parent: typer.Context | None, name: str) -> Iterator[str]:
    """Yield a Markdown section for `command`, or for each command in a group."""
    context = typer.Context(command, parent, name, terminal_width=90)
    subcommands = getattr(command, "commands", {})
    if not subcommands:
        yield f"## {context.command_path}\n\n{indent(command.get_help(context), '    ')}"
    for subcommand_name, subcommand in subcommands.items():
        yield from iter_help_sections(subcommand, context, subcommand_name)


def render_commands() -> str:
    """Return the help of every command."""
    return "\n\n".join(iter_help_sections(typer.main.get_command(cli.app), None, "ctm"))


def on_page_markdown(markdown: str, page: Any, **_: object) -> str:
    """Handle MkDocs's event of this name."""
    return f"{markdown}\n\n{render_commands()}" if page.file.src_uri == "commands.md" else markdown
