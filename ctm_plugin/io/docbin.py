"""Reading spaCy's DocBin format."""

import zlib
from typing import TYPE_CHECKING

from ctm_plugin.exceptions import InputError
from ctm_plugin.io.files import read_bytes
from ctm_plugin.io.table import Table
from ctm_plugin.utils import PathLike

if TYPE_CHECKING:
    from spacy.tokens import Doc
    from spacy.vocab import Vocab


def read_docbin(path: PathLike, vocab: "Vocab") -> list["Doc"]:
    """Return a file's Docs, with their tokens and annotations."""
    from spacy.tokens import DocBin

    content = read_bytes(path)
    try:
        return list(DocBin().from_bytes(content).get_docs(vocab))
    except (ValueError, LookupError, zlib.error) as error:
        raise InputError(
            f"{path} is truncated, or is not a spaCy DocBin. Write it again."
        ) from error


def read_docbin_texts(path: PathLike, source: str) -> Table:
    """Return only the Docs' texts, as the column "text"."""
    from spacy.vocab import Vocab

    return Table(source, {"text": [doc.text for doc in read_docbin(path, Vocab())]})
