"""Redaction of completion codes and return URLs from exports, which may be published with a paper."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from study.definition.recruitment import Ending
from study.definition.yaml_loader import YamlSource, to_yaml
from study.models import StudyVersion
from study.versions.validation import ResolvedStudyDocument

_PLACEHOLDER = "[removed]"
_NOTICE = "# Completion codes and return addresses were removed from this export, and so were comments.\n"
# The key is matched as a path, since a condition can set `recruitment.completed.code` or any part of that.
_SECRET_PATH = re.compile(r"(?:^|\.)recruitment\.\w+\.(?:code|address)$")
_PROSE_PATH = re.compile(r"(?:^|\.)(?:text|title|help|contact|description|wording\.\w+)$")
_URL_SECRET = re.compile(r"(?:(?<=credit_token=)|(?<=/submissions/complete\?cc=))[\w-]+")
_MIN_SEARCHED_LENGTH = 4  # A shorter one would match ordinary words.


def _build_patterns(ending: Ending) -> Iterator[str]:
    if len(ending.code) >= _MIN_SEARCHED_LENGTH:
        # An underscore is a boundary too, since it marks emphasis in Markdown.
        yield rf"(?<![^\W_]){re.escape(ending.code)}(?![^\W_])"
    if ending.address:
        # A longer path is another page of the same site.
        yield r"[^\s&)]*".join(map(re.escape, ending.address.split("{id}"))) + r"(?![\w/])"


class Redactor:
    def __init__(self, documents: Iterable[ResolvedStudyDocument]) -> None:
        """Also redact a code or URL of any of `documents` wherever the pages' text quotes it."""
        patterns = {
            pattern
            for resolved in documents
            for document in (resolved.base, *resolved.conditions.values())
            for ending in document.recruitment.list_endings()
            for pattern in _build_patterns(ending)
        }
        self._pattern = re.compile("|".join([*sorted(patterns, key=len, reverse=True), _URL_SECRET.pattern]))

    def redact_text(self, text: str) -> str:
        return self._pattern.sub(_PLACEHOLDER, text)

    def redact_source(self, version: StudyVersion) -> str:
        """Return the YAML as it was written, unless it has a secret."""
        data = YamlSource(version.source, "").data
        redacted = self._redact_value(data, "")
        if redacted == data and not self._pattern.search(version.source):
            return version.source
        return _NOTICE + to_yaml(redacted)

    def redact_definition(self, definition: str) -> dict[str, Any]:
        """Parse and redact `definition`, which has the format of `StudyVersion.definition`."""
        documents = json.loads(definition)
        return {condition: self._redact_value(document, "") for condition, document in documents.items()}

    def _redact_value(self, value: Any, path: str) -> Any:
        if isinstance(value, dict):
            return {key: self._redact_value(child, f"{path}.{key}") for key, child in value.items()}
        if isinstance(value, list):
            return [self._redact_value(child, path) for child in value]
        if isinstance(value, str) and _SECRET_PATH.search(path):
            return ""
        if isinstance(value, str) and _PROSE_PATH.search(path):
            return self.redact_text(value)
        return value
