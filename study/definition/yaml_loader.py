"""A YAML loader that records line numbers, so that every error can cite one."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self, cast

import yaml
from pydantic import BaseModel, ValidationError

from clusterstudy.common.errors import InputError, format_field_path, format_validation_error
from search.files.input_file import InputFile
from study.definition.document import DocumentPath

_MAX_CHARACTERS = 1_000_000
# Limits after alias expansion, which can make a short file exponentially large or recursive.
_MAX_EXPANDED_CHARACTERS = 2 * _MAX_CHARACTERS
_MAX_VALUES = 100_000
_MAX_DEPTH = 30
# pydantic also reports a list whose items are invalid, and a default that depends on an invalid setting.
_CONSEQUENT_ERROR_TYPES = ("too_short", "default_factory_not_called")


class DocumentIssue(NamedTuple):
    path: DocumentPath
    message: str


class StudyDocumentError(InputError):
    """The message cites each issue's line number. The form editor uses the paths in `issues` instead."""

    issues: Sequence[DocumentIssue]


class YamlSource:
    """Every scalar is read as text and typed by the model, so that an option "No" never becomes false."""

    def __init__(self, text: str, name: str) -> None:
        self.text = text
        self.name = name
        self._line_numbers: dict[DocumentPath, int] = {(): 1}
        # Both are counted with aliases expanded.
        self._value_count = 0
        self._character_count = 0
        if len(text) > _MAX_CHARACTERS:
            raise InputError(f"{name} may have at most {_MAX_CHARACTERS:,} characters.")
        try:
            documents = [self._convert_node(node, ()) for node in yaml.compose_all(text, yaml.BaseLoader)]
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(
                f"{name}, line {line}: this is not valid YAML ({error.problem}). "
                "Indent with spaces, and put quotes around text that has punctuation."
            ) from None
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{name} is not valid YAML ({str(error).splitlines()[0]}).") from None
        documents = list(filter(None, documents))
        if len(documents) != 1 or not isinstance(documents[0], dict):
            raise InputError(f'{name} must hold one set of "name: value" settings.')
        self._data: dict[str, Any] = documents[0]

    @classmethod
    def from_file(cls, file: InputFile) -> Self:
        return cls(file.read_text(_MAX_CHARACTERS), file.name)

    @property
    def data(self) -> dict[str, Any]:
        """A copy of the data without null values."""
        return cast(dict[str, Any], _drop_null_values(self._data))

    def validate_as[M: BaseModel](self, model: type[M]) -> M:
        # A null setting takes its default, but its key must still be valid.
        raw_errors = _list_pydantic_errors(model, self._data)
        errors = [error for error in raw_errors if error["type"] == "extra_forbidden"]
        data = self.data
        errors += [
            error for error in _list_pydantic_errors(model, data) if error["type"] != "extra_forbidden"
        ]
        if errors:
            root_causes = [error for error in errors if error["type"] not in _CONSEQUENT_ERROR_TYPES]
            raise self.build_combined_error(list(map(self._convert_pydantic_error, root_causes or errors)))
        return model.model_validate(data)

    def build_error(self, path: DocumentPath, message: str) -> InputError:
        return self.build_combined_error([DocumentIssue(path, message)])

    def build_combined_error(self, issues: Sequence[DocumentIssue]) -> StudyDocumentError:
        lines = (
            f"{self.name}, line {self._get_line_number(issue.path)}: {issue.message}" for issue in issues
        )
        error = StudyDocumentError("\n".join(lines))
        error.issues = issues
        return error

    def _get_line_number(self, path: DocumentPath) -> int:
        return self._line_numbers.get(path) or self._get_line_number(path[:-1])

    def _convert_pydantic_error(self, error: Mapping[str, Any]) -> DocumentIssue:
        error_location: Sequence[str | int] = error["loc"]
        path: DocumentPath = ()
        for depth, key in enumerate(error_location, 1):
            is_missing_key = error["type"] == "missing" and depth == len(error_location)
            # pydantic's location also contains union tags, which are not keys in the file.
            if (*path, key) in self._line_numbers or is_missing_key:
                path = (*path, key)
        issue_path = (*path, "type") if error["type"] == "union_tag_invalid" else path
        return DocumentIssue(issue_path, format_validation_error(error, format_field_path(path)))

    def _convert_node(self, node: yaml.Node, path: DocumentPath) -> object:
        self._value_count += 1
        if isinstance(node, yaml.ScalarNode):
            self._character_count += len(node.value)
        if (
            self._value_count > _MAX_VALUES
            or self._character_count > _MAX_EXPANDED_CHARACTERS
            or len(path) > _MAX_DEPTH
        ):
            raise self.build_error(
                path,
                f"the document is too large or too deeply nested. With aliases expanded, the limits are "
                f"{_MAX_VALUES:,} values, {_MAX_EXPANDED_CHARACTERS:,} characters and {_MAX_DEPTH} levels.",
            )
        if isinstance(node, yaml.ScalarNode):
            return self._convert_scalar(node, path)
        if isinstance(node, yaml.SequenceNode):
            return [
                self._convert_child_node(item, item, (*path, index)) for index, item in enumerate(node.value)
            ]
        return self._convert_mapping(node, path)

    def _convert_scalar(self, node: yaml.ScalarNode, path: DocumentPath) -> str | None:
        text: str = node.value
        has_surrogate = any("\ud800" <= character <= "\udfff" for character in text)
        if "\0" in text or has_surrogate:
            raise self.build_error(path, "this escape is not a character. Type the character itself.")
        if text in ("", "~", "null") and not node.style:
            return None
        return text

    def _convert_mapping(self, node: yaml.Node, path: DocumentPath) -> dict[str, object]:
        values: dict[str, object] = {}
        merged_values: dict[str, object] = {}
        for key_node, value_node in node.value:
            key = key_node.value if isinstance(key_node, yaml.ScalarNode) else "?"
            self._character_count += len(key)
            if key == "<<" and isinstance(value_node, yaml.MappingNode):
                merged_values = self._convert_child_node(key_node, value_node, path)
            elif key in values:
                line = key_node.start_mark.line + 1
                raise InputError(f'{self.name}, line {line}: "{key}" is given twice. Remove one.')
            else:
                values[key] = self._convert_child_node(key_node, value_node, (*path, key))
        return merged_values | values

    def _convert_child_node(self, start_node: yaml.Node, node: yaml.Node, path: DocumentPath) -> Any:
        self._line_numbers[path] = start_node.start_mark.line + 1
        return self._convert_node(node, path)


def _list_pydantic_errors(model: type[BaseModel], data: object) -> Sequence[Mapping[str, Any]]:
    try:
        model.model_validate(data)
    except ValidationError as error:
        return error.errors()
    return []


def _drop_null_values(data: object) -> object:
    if isinstance(data, dict):
        # In a condition's "set", null is an override that restores the default.
        return {
            key: value if key == "set" else _drop_null_values(value)
            for key, value in data.items()
            if value is not None
        }
    return list(map(_drop_null_values, data)) if isinstance(data, list) else data


class _Dumper(yaml.SafeDumper):
    """Quotes only what YamlSource would misread, and writes multi-line strings as literal blocks."""

    yaml_implicit_resolvers = {
        first_character: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first_character, resolvers in yaml.SafeDumper.yaml_implicit_resolvers.items()
    }

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def to_yaml(data: Mapping[str, Any]) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
