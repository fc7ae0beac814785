"""The form editor's model of a study document: a tree of nodes, each with its fields.

The forms are generated from the document's JSON Schema, so a new setting needs no form code. The editor
works on unvalidated data, because a draft may be invalid.
"""

import copy
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

from analysis.plan import Primary
from clustering import ALGORITHMS
from clusterstudy.common.errors import InputError, format_field_path
from study.definition.yaml_loader import DocumentIssue, YamlSource, to_yaml
from study.versions.validation import ConcreteStudyDocument

type JsonSchema = Mapping[str, Any]
type WidgetKind = Literal["checkbox", "date", "group", "lines", "list", "select", "text", "textarea", "yaml"]

FORM_FIELD_PREFIX = "set-"
LIST_ACTIONS = ("up", "down", "in", "out", "copy", "remove")

_DEFAULT_ALGORITHM = "c3m"
_MULTILINE_FIELD_NAMES = ("text", "contact", "description")
_PLACEHOLDER_VALUES: dict[str, Any] = {"options": ["First option", "Second option"], "answers": ["yes"]}
# The first of these that a list item sets is shown in its summary.
_SUMMARY_FIELD_NAMES = ("title", "text", "description", "query", "left", "set")
_TRUE_STRINGS = ("true", "yes", "on", "1", "y", "t")  # The strings that pydantic parses as True.


@cache
def get_study_json_schema() -> dict[str, Any]:
    return ConcreteStudyDocument.model_json_schema() | {"title": "A clusterstudy study"}


class ChildSummary(NamedTuple):
    dotted_path: str
    label: str
    description: str
    follows_block: bool


@dataclass
class EditorField:
    """One setting of a node. A "group" or a "list" holds child nodes, and any other `kind` is a widget."""

    dotted_path: str
    name: str
    kind: WidgetKind
    schema: JsonSchema
    value: Any
    required: bool

    @property
    def label(self) -> str:
        return _format_label(self.name)

    @property
    def has_widget(self) -> bool:
        return self.kind not in ("list", "group")

    @property
    def default_text(self) -> str:
        default = self.schema.get("default")
        if default is None or isinstance(default, dict):
            return ""
        if isinstance(default, list):
            return "\n".join(default)
        return str(default)

    @property
    def text(self) -> str:
        if not self.value:
            return ""
        if isinstance(self.value, dict):
            return to_yaml(self.value)
        if isinstance(self.value, list):
            return "\n".join(map(str, self.value))
        return str(self.value)

    @property
    def is_checked(self) -> bool:
        return (self.text or self.default_text).lower() in _TRUE_STRINGS

    @property
    def item_types(self) -> list[str]:
        variants = _iter_schema_variants(self.schema.get("items", {}))
        type_tags = [_get_type_tag(variant) for variant in variants]
        return [type_tag for type_tag in type_tags if type_tag]

    @property
    def children(self) -> list[dict[str, Any]]:
        """The items of a list, with an empty mapping for any item that is not a mapping."""
        if not isinstance(self.value, list):
            return []
        return [item if isinstance(item, dict) else {} for item in self.value]

    @property
    def child_summaries(self) -> list[ChildSummary]:
        children = self.children
        return [
            ChildSummary(
                dotted_path=f"{self.dotted_path}.{index}",
                label=_get_child_label(child, self.name, index),
                description=_describe_child(child),
                follows_block=index > 0 and _is_block(children[index - 1]),
            )
            for index, child in enumerate(children)
        ]

    def parse_form_value(self, form_data: Mapping[str, str]) -> Any:
        """Return the new value, or None for the default. An unedited widget returns `value` as is."""
        text = form_data.get(FORM_FIELD_PREFIX + self.name, "").replace("\r\n", "\n")
        if self.kind == "checkbox":
            is_checked = bool(text)
            return self.value if is_checked == self.is_checked else str(is_checked).lower()
        if text.strip() == self.text.strip():
            return self.value
        if self.kind == "lines":
            return [line.strip() for line in text.splitlines() if line.strip()] or None
        if self.kind == "yaml" and text.strip():
            with suppress(InputError):  # Invalid YAML is stored as a string, which draft validation reports.
                return YamlSource(f"set:\n{textwrap.indent(text, '  ')}", self.label).data.get("set")
        return text.strip() or None


@dataclass
class EditorNode:
    """A mapping in the study document, such as the root, a step or a question. Edits mutate `data`."""

    path: list[str]
    data: dict[str, Any]
    schema: JsonSchema
    ancestors: list[EditorNode]
    """From the root to the parent."""

    @property
    def dotted_path(self) -> str:
        return ".".join(self.path)

    @property
    def heading(self) -> str:
        if not self.path:
            return "Study"
        if self.path[-1].isdecimal():
            return _get_child_label(self.data, self.path[-2], int(self.path[-1]))
        return _format_label(self.path[-1])

    @property
    def _root_data(self) -> dict[str, Any]:
        return self.ancestors[0].data if self.ancestors else self.data

    def iter_fields(self) -> Iterator[EditorField]:
        for name in self.schema.get("properties", {}):
            schema = self._resolve_field_schema(name)
            if "const" not in schema:
                yield EditorField(
                    dotted_path=".".join([*self.path, name]),
                    name=name,
                    kind=_get_widget_kind(name, schema),
                    schema=schema,
                    value=self.data.get(name),
                    required=name in self.schema.get("required", ()),
                )

    def _resolve_field_schema(self, name: str) -> JsonSchema:
        """Merge a property's schema into its first variant. `parameters` depends on the node's algorithm."""
        property_schema = self.schema["properties"][name]
        schema = dict(next(_iter_schema_variants(property_schema)))
        schema |= {keyword: value for keyword, value in property_schema.items() if keyword != "$ref"}
        if name == "parameters":
            algorithm_class = ALGORITHMS.get(str(self.data.get("algorithm", _DEFAULT_ALGORITHM)))
            if algorithm_class:
                schema["properties"] = algorithm_class.model_json_schema()["properties"]
        return schema

    def get_field(self, name: str) -> EditorField:
        for field in self.iter_fields():
            if field.name == name:
                return field
        raise InputError(f'{self.dotted_path or "The study"} has no setting "{name}".')

    def apply_form_data(self, form_data: Mapping[str, str]) -> None:
        previous_algorithm = self.data.get("algorithm")
        fields = [field for field in self.iter_fields() if field.has_widget]
        for field in fields:
            value = field.parse_form_value(form_data)
            if value is None:
                self.data.pop(field.name, None)
            else:
                self.data[field.name] = value
        if self.data.get("algorithm") != previous_algorithm:
            self._drop_unsupported_parameters()

    def _drop_unsupported_parameters(self) -> None:
        """Drop the parameters that the current algorithm lacks, since its form has no field to clear them."""
        parameters = self.data.get("parameters")
        if isinstance(parameters, dict):
            supported = self.get_field("parameters").schema.get("properties", parameters)
            self.data["parameters"] = {name: value for name, value in parameters.items() if name in supported}

    def apply_list_action(self, action: str, list_name: str, index: int) -> None:
        """Apply one of `LIST_ACTIONS` to the item at `index`.

        "in" moves the item to the end of the preceding block, and "out" moves it to just after the enclosing
        block. They do nothing if there is no such block.
        """
        items = self.get_field(list_name).value
        if not isinstance(items, list) or not 0 <= index < len(items):
            raise _build_missing_node_error([*self.path, list_name, str(index)])
        match action:
            case "remove":
                del items[index]
            case "up":
                item = items.pop(index)
                items.insert(max(0, index - 1), item)
            case "down":
                item = items.pop(index)
                items.insert(index + 1, item)
            case "copy":
                duplicate = copy.deepcopy(items[index])
                _assign_unique_ids(duplicate, to_yaml(self._root_data))
                items.insert(index + 1, duplicate)
            case "in" if index > 0 and _is_block(items[index - 1]):
                item = items.pop(index)
                items[index - 1].setdefault("steps", []).append(item)
            case "out" if _is_block(self.data):
                item = items.pop(index)
                block_index = int(self.path[-1])
                self.ancestors[-1].data["steps"].insert(block_index + 1, item)

    def add_child(self, list_name: str, type_tag: str) -> str:
        """Append an item with placeholders for its required settings, and return its dotted path."""
        field = self.get_field(list_name)
        child_schema = _select_schema_variant(field.schema.get("items", {}), type_tag)
        child = _build_placeholder_item(child_schema, list_name, to_yaml(self._root_data))
        items = field.children
        index = len(items)
        if items and items[-1].get("type") == "done":  # The done step must stay last.
            index -= 1
        items.insert(index, child)
        self.data[list_name] = items
        return ".".join([*self.path, list_name, str(index)])


def find_node(data: dict[str, Any], dotted_path: str) -> EditorNode:
    """Return the node at `dotted_path`, such as "steps.3.parameters". Absent groups are added to `data`."""
    path = [segment for segment in dotted_path.split(".") if segment]
    node = EditorNode([], data, get_study_json_schema(), [])
    while len(node.path) < len(path):
        node = _find_child_node(node, path[len(node.path) :])
    return node


def _find_child_node(parent: EditorNode, relative_path: list[str]) -> EditorNode:
    """Descend one level. A group consumes one path segment, and a list item two: the name and the index."""
    field = parent.get_field(relative_path[0])
    ancestors = [*parent.ancestors, parent]
    if field.kind == "group":
        group = field.value if isinstance(field.value, dict) else {}
        parent.data[field.name] = group
        return EditorNode([*parent.path, field.name], group, field.schema, ancestors)

    path = parent.path + relative_path[:2]
    index_text = relative_path[1] if len(relative_path) > 1 else ""
    if field.kind != "list" or not index_text.isdecimal() or int(index_text) >= len(field.children):
        raise _build_missing_node_error(path)
    item = field.children[int(index_text)]
    return EditorNode(path, item, _select_schema_variant(field.schema["items"], item.get("type")), ancestors)


def _build_missing_node_error(path: list[str]) -> InputError:
    return InputError(f'The draft has no item "{".".join(path)}". It may have been moved or removed.')


def locate_error(issue: DocumentIssue, data: dict[str, Any]) -> tuple[EditorNode, str]:
    """Return the deepest node on the path of `issue`, and the message with that node's path removed."""
    for depth in range(len(issue.path), 0, -1):
        path = issue.path[:depth]
        with suppress(InputError):
            node = find_node(data, ".".join(map(str, path)))
            return node, issue.message.removeprefix(format_field_path(path)).lstrip(".: ")
    return find_node(data, ""), issue.message


def prune_empty_groups(data: Any) -> Any:
    """Return a copy of `data` without empty mappings, such as those that `find_node` adds."""
    if isinstance(data, dict):
        pruned = {name: prune_empty_groups(value) for name, value in data.items()}
        return {name: value for name, value in pruned.items() if value != {}}
    if isinstance(data, list):
        return [prune_empty_groups(item) for item in data]
    return data


def _is_block(item: dict[str, Any]) -> bool:
    return item.get("type") == "block"


def _format_label(field_name: str) -> str:
    return field_name.replace("_", " ").capitalize()


def _get_child_label(child: dict[str, Any], list_name: str, index: int) -> str:
    if list_name == "primary":
        return _format_comparison_label(child)
    return str(child.get("id") or child.get("type") or f"{list_name.removesuffix('s')} {index + 1}")


def _format_comparison_label(comparison: dict[str, Any]) -> str:
    """Label a primary comparison, which has no id, with its outcome, representation and conditions."""
    outcome = (
        comparison.get("measure")
        or comparison.get("question")
        or comparison.get("comparison")
        or Primary().comparison
    )
    parts = []
    for value in (outcome, comparison.get("representation"), comparison.get("conditions")):
        if isinstance(value, list):
            parts.extend(value)
        elif value:
            parts.append(value)
    return " ".join(map(str, parts))


def _describe_child(child: dict[str, Any]) -> str:
    type_label = str(child.get("type", "")).replace("_", " ")
    step_ids = [str(step.get("id", "block")) for step in child.get("steps", ()) if isinstance(step, dict)]
    excerpt = next((child[name] for name in _SUMMARY_FIELD_NAMES if child.get(name)), "")
    if isinstance(excerpt, dict):
        excerpt = "; ".join(to_yaml(excerpt).splitlines())
    parts = (type_label, child.get("order"), ", ".join(step_ids), excerpt)
    return " · ".join(str(part) for part in parts if part)


def _iter_schema_variants(schema: JsonSchema) -> Iterator[JsonSchema]:
    """Yield the non-null alternatives of `schema`, resolving `$ref` and flattening `oneOf` and `anyOf`."""
    if "$ref" in schema:
        definition_name = schema["$ref"].rpartition("/")[2]
        yield from _iter_schema_variants(get_study_json_schema()["$defs"][definition_name])
    elif alternatives := schema.get("oneOf") or schema.get("anyOf"):
        for alternative in alternatives:
            if alternative.get("type") != "null":
                yield from _iter_schema_variants(alternative)
    else:
        yield schema


def _select_schema_variant(schema: JsonSchema, type_tag: object) -> JsonSchema:
    """Return the variant whose discriminator is `type_tag`, or else the first variant."""
    variants = list(_iter_schema_variants(schema))
    return next((variant for variant in variants if _get_type_tag(variant) == type_tag), variants[0])


def _get_type_tag(schema: JsonSchema) -> str:
    return str(schema.get("properties", {}).get("type", {}).get("const", ""))


def _get_widget_kind(field_name: str, schema: JsonSchema) -> WidgetKind:
    match schema.get("type"):
        case "boolean":
            return "checkbox"
        case "array":
            return "lines" if schema["items"].get("type") == "string" else "list"
        case "object":
            return "group" if "properties" in schema else "yaml"
    if "enum" in schema:
        return "select"
    if field_name in _MULTILINE_FIELD_NAMES:
        return "textarea"
    return "date" if schema.get("format") == "date" else "text"


def _build_placeholder_item(schema: JsonSchema, list_name: str, document_yaml: str) -> dict[str, Any]:
    item: dict[str, Any] = {}
    for name in schema.get("required", ()):
        property_schema = schema["properties"][name]
        if name == "id":
            prefix = _get_type_tag(schema) or list_name.removesuffix("s")
            item[name] = _generate_unique_id(prefix, document_yaml)
        elif name == "steps":
            item[name] = []
        elif name in _PLACEHOLDER_VALUES:
            item[name] = _PLACEHOLDER_VALUES[name]
        elif property_schema.get("type") == "array":
            item_schema = next(_iter_schema_variants(property_schema["items"]))
            item[name] = [_build_placeholder_item(item_schema, name, document_yaml)]
        else:
            item[name] = property_schema.get("const") or property_schema.get("enum", [f"New {name}"])[0]
    return item


def _generate_unique_id(prefix: str, document_yaml: str) -> str:
    number = 1
    while f"id: {prefix}_{number}\n" in document_yaml:
        number += 1
    return f"{prefix}_{number}"


def _assign_unique_ids(item: Any, document_yaml: str) -> None:
    """Give `item`, and recursively its steps, ids that do not occur in `document_yaml`."""
    if not isinstance(item, dict):
        return
    if "id" in item:
        item["id"] = _generate_unique_id(str(item["id"]), document_yaml)
    for step in item.get("steps", ()):
        _assign_unique_ids(step, document_yaml)
