"""The type of path arguments."""

import os

PathLike = str | os.PathLike[str]
