"""Collaborative topic regression (CTR)."""
