"""The colors and the plotly template of all figures."""

from functools import cache

import numpy as np

TEXT_COLOR = "#1f2430"
MUTED_COLOR = "#6b7280"
ACCENT_COLOR = "#2f5fb3"
_GRID_COLOR = "#e8e8e4"

_AXIS_STYLE = {
    "gridcolor": _GRID_COLOR,
    "linecolor": _GRID_COLOR,
    "zerolinecolor": "#c9c9c4",
    "automargin": True,
}
TEMPLATE = {
    "layout": {
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": TEXT_COLOR},
        "title": {"x": 0, "xref": "container", "pad": {"l": 16}, "font": {"size": 18}},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "hoverlabel": {"namelength": -1},
        "xaxis": _AXIS_STYLE,
        "yaxis": _AXIS_STYLE,
    }
}
PLOTLY_CONFIG = {"displayModeBar": False, "responsive": True}

# Ottosson's OKLab: from (L, a, b) to the cube roots of LMS, and from LMS to linear RGB.
_OKLAB_TO_LMS = np.array(
    [[1, 0.3963378, 0.2158038], [1, -0.1055613, -0.0638542], [1, -0.0894842, -1.2914855]]
)
_LMS_TO_RGB = np.array(
    [
        [4.0767417, -3.3077116, 0.2309699],
        [-1.268438, 2.6097574, -0.3413194],
        [-0.0041961, -0.7034186, 1.7076147],
    ]
)
_GOLDEN_ANGLE = 137.508
_CHROMA = 0.135
_LIGHTNESS_CYCLE = (0.56, 0.68, 0.62, 0.5, 0.73)
_GAMMA = 2.2


@cache
def colour(topic: int) -> str:
    """Return a topic's color, which is the same in every figure and in the explorer.

    Hues in the OKLab color space advance by the golden angle, so consecutive topics contrast.

    Parameters
    ----------
    topic : int
        The topic's index.

    Returns
    -------
    str
        A hexadecimal RGB color.

    Examples
    --------
    >>> ctm.plots.colour(0)
    '#3a75c0'
    """
    hue = np.radians(255 + _GOLDEN_ANGLE * topic)
    lightness = _LIGHTNESS_CYCLE[topic % len(_LIGHTNESS_CYCLE)]
    oklab = [lightness, _CHROMA * np.cos(hue), _CHROMA * np.sin(hue)]
    linear_rgb = (_LMS_TO_RGB @ (_OKLAB_TO_LMS @ oklab) ** 3).clip(0, 1)
    return "#" + bytes(round(255 * channel ** (1 / _GAMMA)) for channel in linear_rgb).hex()


def apply_opacity(hex_color: str, opacity: float) -> str:
    """Return `hex_color` as a CSS rgba color."""
    red, green, blue = bytes.fromhex(hex_color[1:])
    return f"rgba({red},{green},{blue},{opacity})"
