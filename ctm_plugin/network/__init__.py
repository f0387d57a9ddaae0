"""Models of links between documents, of authors, and of event logs."""
