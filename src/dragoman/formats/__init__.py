"""Files of parallel text."""
