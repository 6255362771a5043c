"""Tokens, casing, vocabularies and corpora."""
