"""Learning from corrections, one at a time and without retraining."""
