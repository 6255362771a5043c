"""A small attention encoder-decoder. Every module but `recipe` needs the `neural` extra."""
