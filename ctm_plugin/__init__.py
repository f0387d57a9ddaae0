"""Named topics, recommendations and trends from documents, for spaCy and gensim.

The names in __init__.pyi are imported on first use, so that importing the package costs nothing.
"""

from importlib.util import find_spec

import lazy_loader

__version__ = "0.3.0"
GENSIM_CLASS_NAMES = ("LdaModel", "LdaMulticore")


def _is_installed(module_name: str) -> bool:
    try:
        spec = find_spec(module_name)
    except (ImportError, ValueError):  # an import hook rejects it, or it has no __spec__
        return False
    return spec is not None and spec.origin is not None  # a bare directory has no origin


__getattr__, _, _public_names = lazy_loader.attach_stub(__name__, __file__)

# `import *` and `help` evaluate every listed name, so list none whose dependency is missing.
_unavailable_names = {
    *(() if _is_installed("gensim") else GENSIM_CLASS_NAMES),
    *(() if _is_installed("plotly") else ("plots",)),
}
__all__ = [name for name in _public_names if name not in {*_unavailable_names, "plots"}]


def __dir__() -> list[str]:
    return sorted({*__all__, "plots"} - _unavailable_names)
