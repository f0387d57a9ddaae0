"""Contextual PLSA: topics whose words and proportions depend on metadata."""
