"""Latent Dirichlet allocation, by collapsed Gibbs sampling or online variational inference."""
