"""The spaCy component `ctm_topics`, and its factory.

spaCy imports this module whenever any pipeline is built, so it imports nothing but spaCy.
"""

from spacy.language import Language
from spacy.pipeline import Pipe


@Language.factory(
    "ctm_topics",
    default_config={"attribute": "topics", "top_n": 3, "segments": False},
    # spaCy reads this list once per factory, so it has the names for the default `attribute`.
    assigns=[
        "doc._.topics",
        "doc._.top_topics",
        "doc.spans",
        "span._.topics",
        "token._.topic",
        "token._.topic_probability",
    ],
)
def make_topics(nlp: Language, name: str, attribute: str, top_n: int, segments: bool) -> Pipe:
    """Create a `TopicPipe`. The `spacy_factories` entry point refers to this function by name."""
    from ctm_plugin.component.pipe import TopicPipe

    return TopicPipe(nlp, name, attribute=attribute, top_n=top_n, segments=segments)
