"""The backend for SQLite. Django looks for it in a module called `base`."""
