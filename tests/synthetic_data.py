"""A small collection whose themes, phrases and users are known."""

import numpy as np
import pandas as pd

import ctm_plugin as ctm

THEMES = {
    "space": "orbit planet telescope galaxy comet asteroid rocket nebula lunar gravity eclipse sun",
    "cooking": "oven flour butter garlic simmer recipe onion pepper dough skillet broth roast",
    "law": "judge verdict appeal statute jury lawyer trial witness plaintiff ruling legal motion",
    "music": "guitar melody chord rhythm piano singer tempo concert violin chorus drum album",
}
PHRASES = {
    "space": "Milky Way",
    "cooking": "olive oil",
    "law": "Supreme Court",
    "music": "string quartet",
}
NAMES = list(THEMES)


def make_sentence(theme, rng):
    a, b, c, d, e = rng.choice(THEMES[theme].split(), 5)
    phrase = f" of the {PHRASES[theme]}" if rng.random() < 0.4 else ""
    return f"The {a}{phrase} and the {b} were there, with {c}, {d} or {e}."


def make_documents(size=160, seed=0, prefix="d"):
    rng = np.random.default_rng(seed)
    themes = [NAMES[row % 4] for row in range(size)]
    return pd.DataFrame(
        {
            "id": [f"{prefix}{row}" for row in range(size)],
            "text": [" ".join(make_sentence(theme, rng) for _ in range(5)) for theme in themes],
            "theme": themes,
            "year": 2000 + np.arange(size) // 16,
        }
    )


def make_reads(users=80, readable=140, each=12, seed=0):
    """User u reads theme u % 4. Documents from `readable` on are never read."""
    rng = np.random.default_rng(seed)
    rows = [
        (f"u{user}", f"d{row}")
        for user in range(users)
        for row in rng.choice(np.arange(user % 4, readable, 4), each, replace=False)
    ]
    return pd.DataFrame(rows, columns=["user", "item"])


def find_topic(model, theme):
    return int(model.transform([THEMES[theme]]).argmax())


def get_theme(item):
    return NAMES[int(item[1:]) % 4]


def fit_model(model, corpus):
    """Fit any topic model to `corpus`, with the reads, links, authors or lexicon that it needs."""
    match model:
        case ctm.AuthorTopic():
            return model.fit(corpus, "theme")
        case ctm.NetPLSA() | ctm.RTM() | ctm.LinkOffsets():
            return model.fit(corpus, [(f"d{row}", f"d{row + 4}") for row in range(150)])
        case ctm.TopicSentiment():
            return model.fit(corpus, ["dough"], ["lunar"])
        case ctm.CTR() | ctm.CTPF():
            return model.fit(corpus, make_reads())
    return model.fit(corpus)


MARKUP_PAYLOAD = (
    '<img src=x onerror="window.owned=1"></script><a href="//x.invalid">$x$ %{x} & {{7*7}}</a>'
)
