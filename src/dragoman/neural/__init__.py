"""A small attention encoder-decoder. Only `recipe` and `pieces` import without the extra."""
