"""Retrieval: a positional index, ranking models, and their evaluation."""
