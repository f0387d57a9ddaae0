"""Link prediction from latent offsets, text similarity and the link graph."""
