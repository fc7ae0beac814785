"""Settings, URLs and the two ways in: WSGI and the command line."""
