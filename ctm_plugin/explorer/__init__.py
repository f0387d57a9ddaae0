"""A web app for browsing a saved model, with a JSON API. It needs the `explore` extra."""

from ctm_plugin.utils import require_extra

with require_extra("explore", "The explorer"):
    from ctm_plugin.explorer.app import create_app
    from ctm_plugin.explorer.server import serve

__all__ = ["create_app", "serve"]
