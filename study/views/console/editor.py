"""The form editor and the YAML editor of a draft, and the page that publishes and compares versions."""

import difflib
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from clusterstudy.common.errors import InputError
from study.definition.yaml_loader import StudyDocumentError, to_yaml
from study.models import Study
from study.services import embeddings, studies
from study.services.config_editor import (
    FORM_FIELD_PREFIX,
    LIST_ACTIONS,
    EditorNode,
    find_node,
    locate_error,
    prune_empty_groups,
)
from study.services.errors import ConflictError
from study.versions.snapshots import filter_published_versions
from study.views.console.base import get_request_user, render_console_page, requires_role

_INVALID_REVISION = -1  # It matches no draft, so the request fails as a conflict.
_MAX_REVISION_DIGITS = 9  # Any such number fits a signed 32-bit column.
_DIFF_CONTEXT_LINES = 4
_DRAFT_KEY = "draft"  # It stands for the draft where a version number is expected.


def _parse_revision(request: HttpRequest) -> int:
    text = request.POST.get("revision", "")
    if text.isdecimal() and len(text) <= _MAX_REVISION_DIGITS:
        return int(text)
    return _INVALID_REVISION


@requires_role(Study)
def edit_form(request: HttpRequest, study: Study) -> HttpResponse:
    try:
        data = studies.get_draft_source(study).data
    except InputError:
        return redirect("console:yaml", study.slug)
    try:
        if request.method == "POST":
            return _save_form(request, study, data)
        node = find_node(data, request.GET.get("at", ""))
    except InputError as error:
        return _render_unsaved_values(request, study, error)
    validation_context = _get_validation_context(request, study)
    return render_console_page(
        request, "edit", study, node=node, fields=list(node.iter_fields()), **validation_context
    )


def _save_form(request: HttpRequest, study: Study, data: dict[str, Any]) -> HttpResponse:
    # This check comes first, because in another revision the same path may identify a different node.
    if _parse_revision(request) != study.revision:
        raise ConflictError(studies.REVISION_CONFLICT_MESSAGE)
    original_data = prune_empty_groups(data)
    node = find_node(data, request.GET.get("at", ""))
    node.apply_form_data(request.POST)
    next_path = _apply_editor_action(request, node)
    edited_data = prune_empty_groups(data)
    if edited_data != original_data:  # Saving discards the YAML's comments and layout.
        studies.save_draft(study, get_request_user(request), to_yaml(edited_data), study.revision)
        messages.success(request, "Saved to the draft.")
    return redirect(
        reverse("console:edit", args=[study.slug], query={"at": next_path} if next_path else None)
    )


def _apply_editor_action(request: HttpRequest, node: EditorNode) -> str:
    """Apply the submit button's action to `node`, and return the dotted path of the node to show next."""
    match request.POST.get("action", "").split(":"):
        case ["open", dotted_path]:
            return dotted_path
        case ["add", list_name]:
            return node.add_child(list_name, request.POST.get(f"add-{list_name}", ""))
        case ["clear", field_name]:
            node.data.pop(field_name, None)
        case [action, list_name, index] if action in LIST_ACTIONS and index.isdecimal():
            node.apply_list_action(action, list_name, int(index))
    return node.dotted_path


def _render_unsaved_values(request: HttpRequest, study: Study, error: InputError) -> HttpResponse:
    unsaved_values = [
        (name.removeprefix(FORM_FIELD_PREFIX), value)
        for name, value in request.POST.items()
        if name.startswith(FORM_FIELD_PREFIX) and value
    ]
    return render_console_page(
        request,
        "not_saved",
        study,
        status=409,
        error_message=str(error),
        unsaved_values=unsaved_values,
        tab="edit",
    )


def _get_validation_context(request: HttpRequest, study: Study) -> dict[str, Any]:
    try:
        studies.validate_draft(study, get_request_user(request))
    except StudyDocumentError as error:
        data = studies.get_draft_source(study).data
        return {"located_errors": [locate_error(issue, data) for issue in error.issues]}
    except InputError as error:
        return {"validation_errors": [error]}
    return {}


@requires_role(Study)
def edit_yaml(request: HttpRequest, study: Study) -> HttpResponse:
    user = get_request_user(request)
    context: dict[str, Any] = {"text": study.draft}
    status = 200
    if "text" in request.POST:
        text = request.POST["text"]
        try:
            studies.save_draft(study, user, text, _parse_revision(request))
        except ConflictError as error:
            # The page has the diff and the current revision, so saving again overwrites deliberately.
            context = {
                "text": text,
                "error_message": str(error),
                "diff_lines": _compute_diff(study.draft, text),
            }
            status = 409
        else:
            messages.success(request, "Saved to the draft.")
            return redirect("console:yaml", study.slug)
    context["validation_errors"] = studies.list_validation_errors(study, user)
    return render_console_page(request, "yaml", study, status=status, **context)


@requires_role(Study)
def version_list(request: HttpRequest, study: Study) -> HttpResponse:
    context = _get_readiness_context(request, study)
    status = 200
    if request.POST.get("action") == "embed":
        for embedding in context.get("missing_embeddings", ()):
            embeddings.start_embedding(embedding.collection, get_request_user(request), embedding.model)
        return redirect("console:versions", study.slug)
    if request.method == "POST":
        try:
            return _publish_draft(request, study)
        except ConflictError as error:
            context["error_message"] = str(error)
        except InputError:
            context["error_message"] = "The draft was not published."  # The page lists the causes.
        status = 409
    context |= _get_comparison_context(request, study)
    return render_console_page(request, "versions", study, status=status, **context)


def _publish_draft(request: HttpRequest, study: Study) -> HttpResponse:
    user = get_request_user(request)
    version = studies.publish_draft(study, user, _parse_revision(request))
    if request.POST.get("action") == "open":
        studies.set_status(study, user, Study.Status.OPEN)
    messages.success(
        request, f"Version {version.number} is published. Active sessions continue on their original version."
    )
    return redirect("console:recruit", study.slug)


def _get_readiness_context(request: HttpRequest, study: Study) -> dict[str, Any]:
    """Return the errors that block publication, and the warnings that do not."""
    try:
        draft, collections = studies.validate_draft(study, get_request_user(request))
    except InputError as error:
        return {"validation_errors": str(error).splitlines()}
    missing_embeddings = embeddings.find_missing_embeddings(draft, collections)
    return {
        "missing_embeddings": missing_embeddings,
        "is_embedding": any(embedding.is_running for embedding in missing_embeddings),
        "undersized_collections": studies.find_undersized_collections(draft, collections),
    }


def _get_comparison_context(request: HttpRequest, study: Study) -> dict[str, Any]:
    """Return the diff between the versions `old` and `new`, by default the latest version and the draft."""
    versions = list(filter_published_versions(study).defer("definition"))
    sources = {str(version.number): version.source for version in versions} | {_DRAFT_KEY: study.draft}
    latest_key = str(versions[-1].number) if versions else _DRAFT_KEY
    old_key = request.GET.get("old", latest_key)
    new_key = request.GET.get("new", _DRAFT_KEY)
    if old_key not in sources or new_key not in sources:
        raise Http404
    return {
        "versions": versions[::-1],
        "version_keys": list(sources),
        "old_key": old_key,
        "new_key": new_key,
        "diff_lines": _compute_diff(sources[old_key], sources[new_key]),
    }


def _compute_diff(old_yaml: str, new_yaml: str) -> list[str]:
    old_lines = studies.normalise_yaml(old_yaml).splitlines()
    new_lines = studies.normalise_yaml(new_yaml).splitlines()
    diff_lines = list(difflib.unified_diff(old_lines, new_lines, lineterm="", n=_DIFF_CONTEXT_LINES))
    return diff_lines[2:]  # Omit the "---" and "+++" file headers.
