"""Code that every package shares. It is the lowest layer, and does not import Django."""
