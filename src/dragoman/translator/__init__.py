"""The whole system: train, tune, save, load and translate."""
