"""The documented import path of `InputError`."""

from clusterstudy.common.errors import InputError

__all__ = ["InputError"]
