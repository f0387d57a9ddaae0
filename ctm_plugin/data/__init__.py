"""Validated model input: the corpus, interactions, links, events, metadata and contexts."""
