"""The second stage of ingestion: from documents to tokens, before a vocabulary is selected."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

from ctm_plugin.data.documents import Documents, build_documents, read_documents
from ctm_plugin.data.metadata import MetadataLike
from ctm_plugin.exceptions import InputError
from ctm_plugin.io import get_file_type, read_docbin
from ctm_plugin.text import (
    Pipeline,
    Tokenizer,
    TokenizerConfig,
    Tokens,
    concatenate_batches,
    get_blank_pipeline,
    get_pipeline_language,
    iter_token_batches,
)
from ctm_plugin.utils import Id, PathLike, format_value

if TYPE_CHECKING:
    from spacy.tokens import Doc


@dataclass(frozen=True)
class TokenizedDocuments:
    """Documents with their tokens, and the configuration that produced them.

    `rule.own_tokens` is provisional: `build_corpus` clears it if the counts do not depend on it.
    """

    documents: Documents
    tokens: Tokens
    rule: TokenizerConfig


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `Corpus.read` that say how to read and tokenize each file."""

    text: str | Sequence[str]
    id: str | None
    lang: str
    nlp: Pipeline | None
    lemmas: bool
    encoding: str | None


def tokenize_files(
    paths: Sequence[PathLike], options: ReadOptions, workers: int | None
) -> TokenizedDocuments:
    """Read and tokenize files. DocBins keep their own tokens, unless there is a pipeline."""
    if options.nlp is None and all(get_file_type(path) == ".spacy" for path in paths):
        docs = chain.from_iterable(
            read_docbin(path, get_blank_pipeline(options.lang).vocab) for path in paths
        )
        return convert_docs(docs, lemmas=options.lemmas)
    documents = read_documents(paths, options.text, options.id, options.encoding)
    return tokenize_documents(
        documents, options.lang, options.nlp, lemmas=options.lemmas, workers=workers
    )


def tokenize_documents(
    documents: Documents,
    lang: str,
    nlp: Pipeline | None,
    *,
    lemmas: bool,
    workers: int | None = None,
) -> TokenizedDocuments:
    """Tokenize with `nlp`, or if that is None with spaCy's blank pipeline for `lang`."""
    if nlp is None and lemmas:
        raise InputError(
            "lemmas=True requires a spaCy pipeline. Pass nlp= (--nlp on the command line)."
        )
    rule = TokenizerConfig(
        lang=lang if nlp is None else get_pipeline_language(nlp),
        lemmas=lemmas,
        own_tokens=nlp is not None and not lemmas,
        text_columns=documents.text_columns,
        id_column=documents.id_column,
    )
    tokenizer = Tokenizer(rule, nlp, workers)
    return TokenizedDocuments(documents, tokenizer(documents.texts), rule)


def convert_docs(
    docs: Iterable["Doc"],
    ids: Iterable[Id] | None = None,
    metadata: MetadataLike | None = None,
    *,
    lemmas: bool,
) -> TokenizedDocuments:
    """Extract the texts and tokens of spaCy Docs, in one pass."""
    from spacy.tokens import Doc

    texts: list[str] = []
    languages: set[str] = set()

    def iter_recorded_docs() -> Iterator[Doc]:
        for doc in docs:
            if not isinstance(doc, Doc):
                raise InputError(
                    f"docs must contain spaCy Docs; got {format_value(doc)}. "
                    "For strings, use Corpus.from_texts."
                )
            texts.append(doc.text)
            languages.add(doc.lang_ or "xx")
            yield doc

    batches = iter_token_batches(iter_recorded_docs(), lemmas=lemmas, tagged=True)
    tokens = concatenate_batches(batches, None)
    documents = build_documents(texts, ids, metadata)
    if len(languages) > 1:
        raise InputError(f"docs must all have the same language; got {sorted(languages)}.")
    rule = TokenizerConfig(languages.pop(), lemmas=lemmas, own_tokens=not lemmas)
    return TokenizedDocuments(documents, tokens, rule)
