"""Documents, text analysis, file readers and search engines. This package does not import Django."""
