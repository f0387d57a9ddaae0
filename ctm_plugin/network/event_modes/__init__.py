"""Latent classes of relational events: which senders contact which receivers."""
