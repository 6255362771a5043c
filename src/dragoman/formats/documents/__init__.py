"""Documents that are translated paragraph by paragraph, and keep all else as it was."""
