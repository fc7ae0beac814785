"""The study document: its schema, and its YAML loader."""
