"""The translator's editor and the translation API, as local web servers."""
