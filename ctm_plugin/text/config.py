"""`TokenizerConfig`, the settings with which a corpus was tokenized."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from ctm_plugin.exceptions import InputError
from ctm_plugin.text.normalization import normalize_text
from ctm_plugin.text.pipelines import get_pipeline_language, run_pipeline, tokenize_text
from ctm_plugin.utils import as_list, format_value, normalize_column_name

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

type Pipeline = Language
"""A spaCy pipeline. The alias is lazy, so annotations need not import spaCy."""


@dataclass(frozen=True)
class TokenizerConfig:
    """How a corpus was tokenized. It is saved, so that new text is tokenized identically.

    lang: a spaCy language code
    lemmas: whether tokens are counted by lemma
    own_tokens: whether the user's pipeline tokenized differently from spaCy's blank pipeline
    text_columns, id_column: the columns of the training file that held the text and the ids
    """

    lang: str = "en"
    lemmas: bool = False
    own_tokens: bool = False
    text_columns: list[str] = field(default_factory=list, compare=False)
    id_column: str | None = field(default=None, compare=False)

    def to_json(self) -> dict[str, Any]:
        """Return the fields under their keys in the saved format."""
        return {
            "lang": self.lang,
            "lemmas": self.lemmas,
            "own_tokens": self.own_tokens,
            "text_columns": self.text_columns,
            "id_column": self.id_column,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        """Invert `to_json`."""
        return cls(
            lang=saved["lang"],
            lemmas=saved["lemmas"],
            own_tokens=saved["own_tokens"],
            text_columns=saved["text_columns"],
            id_column=saved["id_column"],
        )

    @property
    def needs_pipeline(self) -> bool:
        """Whether only the user's pipeline can reproduce the tokens."""
        return self.lemmas or self.own_tokens

    def check_language(self, lang: str | None) -> None:
        """Raise `InputError` unless `lang`, that of a pipeline or corpus, is this language."""
        if lang != self.lang:
            raise InputError(
                f"The model's language is {format_value(self.lang)}, but the pipeline or corpus "
                f"has lang={format_value(lang)}. Use the same language for both."
            )

    def check_prepared_with(
        self, text: str | Sequence[str] | None, id: str | None, lang: str | None
    ) -> None:
        """Raise `InputError` if an argument differs from the value that prepared the corpus."""
        for parameter, requested, saved in [
            ("text", text, self.text_columns),
            ("id", id, self.id_column),
            ("lang", lang, self.lang),
        ]:
            if requested and _normalize_names(requested) != _normalize_names(saved):
                raise InputError(
                    f"This corpus was not prepared with the {parameter} {format_value(requested)}. "
                    f"Omit --{parameter} ({parameter}= in Python), "
                    "or prepare the corpus again with that value."
                )

    def tokenize_texts(self, texts: Iterable[str], nlp: Pipeline | None = None) -> Iterator["Doc"]:
        """Yield one Doc per text. `nlp` is used only if `needs_pipeline` is true."""
        if not self.needs_pipeline:
            return (tokenize_text(normalize_text(text), self.lang) for text in texts)
        if nlp is None:
            counted_units = "lemmas" if self.lemmas else "the tokens of a custom pipeline"
            raise InputError(
                f"This model counts {counted_units}. "
                "Pass the spaCy pipeline it was trained with, as nlp= (--nlp on the command line)."
            )
        self.check_language(get_pipeline_language(nlp))
        return run_pipeline(nlp, texts)


def _normalize_names(names: str | Sequence[str] | None) -> list[str]:
    return [normalize_column_name(name) for name in as_list(names)]
