"""Translation memory: exact and fuzzy matches, concordance and glossaries."""
