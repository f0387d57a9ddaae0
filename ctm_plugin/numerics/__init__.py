"""Compiled kernels and solvers that several models share."""
