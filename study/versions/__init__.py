"""Validation of study documents, and freezing and loading of study versions."""
