"""Fitting feature weights to a metric."""
