"""Synchronous rules with gaps (Chiang 2007)."""
