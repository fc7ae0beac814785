"""Phrase extraction, base clusters, phrase selection and cluster labels."""
