"""Simulated participants, and the power analysis that is built on them."""
