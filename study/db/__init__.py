"""Database access below the ORM. With `study.server`, the only package that may use Django's private API."""
