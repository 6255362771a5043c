"""The hierarchical decoder: chart parsing with cube pruning (Chiang 2007)."""
