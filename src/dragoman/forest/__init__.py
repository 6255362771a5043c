"""Hypergraphs of derivations, and the algorithms over them."""
