"""The relational topic model: topics that explain both words and links."""
