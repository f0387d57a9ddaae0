"""The `ctm` command line. Commands defer their heavy imports, so that help is instant."""

from ctm_plugin.cli.application import app, main, recipe, show

__all__ = ["app", "main", "recipe", "show"]
