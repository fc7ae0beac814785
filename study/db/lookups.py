"""Evaluation of ORM lookups in memory, so that a filter and a per-instance check share one definition."""

from collections.abc import Mapping
from functools import reduce

from django.db.models import Model

type ExactLookups = Mapping[str, object]
"""Keyword arguments of `QuerySet.filter` that test only equality, such as `participant__kind`."""


def matches_lookups(instance: Model, lookups: ExactLookups) -> bool:
    """Return whether `instance`, including its unsaved changes, satisfies `Q(**lookups)`."""
    return all(reduce(getattr, path.split("__"), instance) == value for path, value in lookups.items())
