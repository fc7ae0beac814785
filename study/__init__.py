"""The Django app: studies, their participants and their data."""
