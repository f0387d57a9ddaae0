"""The saved format: reading it safely, and writing it atomically."""
