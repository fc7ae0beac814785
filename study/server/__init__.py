"""The production server. With `study.db`, the only package that may use Django's private API."""
