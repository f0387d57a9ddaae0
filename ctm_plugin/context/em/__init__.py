"""The expectation-maximization (EM) algorithm that the PLSA family shares."""
