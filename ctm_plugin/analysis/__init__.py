"""Analyses of any fitted topic model against document metadata."""
