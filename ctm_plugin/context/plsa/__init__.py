"""PLSA, the fitting steps that its extensions share, and the theme evolution graph."""
