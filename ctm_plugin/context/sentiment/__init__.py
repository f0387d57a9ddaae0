"""The topic-sentiment mixture: topics and opinions by sentence."""
