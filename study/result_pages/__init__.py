"""Live result pages: their configuration, views and actions."""
