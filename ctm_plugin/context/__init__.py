"""PLSA and its extensions to metadata, sentiment and networks."""
