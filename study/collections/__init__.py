"""Collections in the database, and their search indexes."""
