"""Topics, inference for new text, LDA, labels and quality scores."""
