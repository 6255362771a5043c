"""Collaborative decoding: several models translate together."""
