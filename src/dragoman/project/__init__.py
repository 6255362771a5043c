"""A translator's project: documents, segments and translations, in a folder of OmegaT."""
