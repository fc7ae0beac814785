"""Loading of third-party algorithms and representations from entry points."""

import logging
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any

logger = logging.getLogger(__name__)


def load_plugins(group: str, registry: dict[str, Any], is_valid: Callable[[Any], bool]) -> None:
    """Add the entry points of `group` to `registry`.

    A broken plugin is logged and skipped, so that it cannot stop the studies that do not use it.
    """
    for entry_point in sorted(entry_points(group=group), key=lambda entry_point: entry_point.name):
        try:
            if entry_point.name in registry:
                raise ValueError(f'entry point name "{entry_point.name}" is already registered.')
            plugin = entry_point.load()
            if not is_valid(plugin):
                raise TypeError(f"{plugin!r} has the wrong type for this entry point group.")
        except Exception as error:
            logger.error('Skipped plugin "%s" in %s: %s', entry_point.name, group, error)
        else:
            registry[entry_point.name] = plugin
