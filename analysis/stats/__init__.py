"""Statistical tests and coefficients."""
