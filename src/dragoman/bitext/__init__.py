"""From documents to clean sentence pairs: aligning, mining and cleaning."""
