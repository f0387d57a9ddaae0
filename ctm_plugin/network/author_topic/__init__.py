"""The author-topic model: topic proportions by author."""
