"""Search engines. Each subclasses `base.Engine`, and must pass tests/search/test_engines.py."""
