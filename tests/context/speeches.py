"""A synthetic corpus whose words and topics depend on its metadata."""

import numpy as np

import ctm_plugin as ctm
from tests import synthetic_data


def make_speeches(seed=0):
    """Return 400 documents with the columns year, party and region, and three effects.

    The party "left" uses "solar" in the space topic. From 2005, the cooking topic has "wok". In
    2007, every document of the region "north" is about law.
    """
    random = np.random.default_rng(seed)
    frame = synthetic_data.make_documents(400, seed).assign(
        year=2000 + np.arange(400) // 40,
        party=random.choice(["left", "right", None], 400),
        region=random.choice(["north", "south"], 400),
    )
    is_burst = (frame.year == 2007) & (frame.region == "north")
    law_documents = frame.loc[frame.theme == "law", ["text", "theme"]].to_numpy()
    frame.loc[is_burst, ["text", "theme"]] = law_documents[: is_burst.sum()]
    frame.loc[(frame.party == "left") & (frame.theme == "space"), "text"] += " solar solar solar"
    frame.loc[(frame.year >= 2005) & (frame.theme == "cooking"), "text"] += " wok wok wok"
    return ctm.Corpus.from_frame(frame)
