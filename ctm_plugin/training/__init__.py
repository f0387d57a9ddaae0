"""TODO: describe the package."""
