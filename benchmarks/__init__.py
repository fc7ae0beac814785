"""The benchmarks of docs/figures.md. Run one from the repository root: python -m benchmarks.NAME."""
