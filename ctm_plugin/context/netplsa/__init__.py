"""NetPLSA: PLSA regularized by a graph of documents or authors."""
