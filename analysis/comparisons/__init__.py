"""Comparisons of cluster rankings: measures crossed with cluster orderings, each with its chance level."""
