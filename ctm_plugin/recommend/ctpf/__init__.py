"""Collaborative topic Poisson factorization (CTPF)."""
