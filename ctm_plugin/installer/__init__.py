"""Installing gensim on Python versions for which it publishes no wheel."""
