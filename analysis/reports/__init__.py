"""The reports of `analyse`, `evaluate` and `facets`."""
