"""Text processing: normalization, tokenization, phrase matching and vocabulary selection."""
