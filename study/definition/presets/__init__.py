"""Preset study documents: one YAML template each, in this directory."""

import json
import re
from collections.abc import Sequence
from importlib.resources import files

from search.topics import Topic

_PRESET_DIRECTORY = files(__name__)

PRESET_NAMES = sorted(
    file.name.removesuffix(".yaml") for file in _PRESET_DIRECTORY.iterdir() if file.name.endswith(".yaml")
)
DEFAULT_PRESET = "kural-1999"


def render_preset(
    preset_name: str,
    slug: str,
    collection: str,
    suggestions: Sequence[str] = (),
    about: str = "",
    topics: Sequence[Topic] = (),
) -> str:
    """Return the preset's YAML, comments included, with its `$name` placeholders substituted."""
    values = {"slug": slug, "collection": collection, "suggestions": list(suggestions), "about": about}

    def render_placeholder(placeholder: re.Match[str]) -> str:
        if topics_match := re.fullmatch(r"topics_(\d+)", placeholder[1]):
            topic_count = int(topics_match[1])
            return "\n  ".join(_format_topic(number, topics) for number in range(1, topic_count + 1))
        return json.dumps(values[placeholder[1]])

    template = _PRESET_DIRECTORY.joinpath(f"{preset_name}.yaml").read_text(encoding="utf-8")
    return re.sub(r"\$(\w+)", render_placeholder, template)


def _format_topic(number: int, topics: Sequence[Topic]) -> str:
    """If `topics` is too short, the topic is empty, and fails validation until the researcher writes it."""
    topic = topics[number - 1] if number <= len(topics) else Topic("", "")
    fields = {"id": f"t{number}", "query": topic.query, "description": topic.statement, "judged_as": topic.id}
    return "- " + "\n    ".join(
        f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in fields.items()
    )
