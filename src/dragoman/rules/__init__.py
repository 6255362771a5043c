"""Translation rules: extraction, scoring and storage."""
