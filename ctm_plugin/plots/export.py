"""Exporting a figure as a self-contained HTML page."""

import html
from pathlib import Path

from ctm_plugin.plots.layout import Figure
from ctm_plugin.plots.style import PLOTLY_CONFIG
from ctm_plugin.storage import write_atomically
from ctm_plugin.utils import PathLike

_PAGE_TEMPLATE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>{title}</title></head>
<body style="min-width: 60rem; max-width: 75rem; margin: 1rem auto">{figure}</body></html>
"""


def to_html(drawn: Figure) -> str:
    """Render a figure as an HTML page that embeds plotly's script, and so works offline.

    Parameters
    ----------
    drawn : plotly Figure
        The figure.

    Returns
    -------
    str
        The page.

    Examples
    --------
    >>> "<title>Training</title>" in ctm.plots.to_html(ctm.plots.trace(lda.trace))
    True
    """
    body = drawn.to_html(
        config=PLOTLY_CONFIG, include_plotlyjs=True, full_html=False, div_id="figure"
    )
    title = html.unescape(drawn.layout.title.text or "Figure")
    return _PAGE_TEMPLATE.format(title=html.escape(title), figure=body)


def save(drawn: Figure, path: PathLike) -> None:
    """Write a figure as one HTML file that works offline.

    Parameters
    ----------
    drawn : plotly Figure
        The figure.
    path : str or path
        The output file, which is replaced atomically.

    Examples
    --------
    >>> from pathlib import Path
    >>> ctm.plots.save(ctm.plots.top_words(lda.top_words()), "words.html")
    >>> Path("words.html").read_text("utf-8").splitlines()[0]
    '<!doctype html>'
    """
    with write_atomically(Path(path)) as file:
        file.write(to_html(drawn).encode("utf-8", "replace"))
