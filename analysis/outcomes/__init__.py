"""Converts rankings, tasks and answers into observations, and selects the arms to contrast."""
