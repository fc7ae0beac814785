"""The code examples of the current manual and of each released one, which must all keep working."""

import re
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parents[2]
_MANUAL_DIRECTORIES = {
    "current": REPOSITORY_ROOT / "docs",
    **{path.parent.name: path for path in sorted(REPOSITORY_ROOT.glob("tests/releases/*/manual"))},
}
parametrize_manuals = pytest.mark.parametrize("manual", _MANUAL_DIRECTORIES.values(), ids=_MANUAL_DIRECTORIES)


def read_examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
