"""Testing a draft: the playground clusters one query, and a preview runs the study as a participant."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from clustering import ALGORITHMS
from clustering.serialisation import compute_serialised_clustering_potential
from clusterstudy.common.errors import InputError
from study.collections.searcher import get_searcher
from study.counterbalancing import DesignCell, list_design_cells
from study.definition.document import StudyDocument
from study.models import CollectionVersion, Role, Study
from study.participation.preview import start_preview
from study.services import studies
from study.steps.base import Step
from study.steps.query import QueryStep
from study.versions.validation import ResolvedStudyDocument
from study.views.console.base import ConsoleForm, get_request_user, render_console_page, requires_role


class PlaygroundForm(ConsoleForm):
    query = forms.CharField()
    settings = forms.ChoiceField(label="With the settings of")
    algorithm = forms.ChoiceField(
        label="Or with the defaults of",
        required=False,
        choices=[("", "–"), *((name, name) for name in ALGORITHMS)],
    )


class PreviewForm(ConsoleForm):
    cell = forms.ChoiceField(label="As a participant in")
    step = forms.ChoiceField(label="Starting at")
    query = forms.CharField(required=False, help_text="Run automatically if you start after a query step.")


@requires_role(Study)
def playground(request: HttpRequest, study: Study) -> HttpResponse:
    try:
        draft, collections = studies.validate_draft(study, get_request_user(request))
    except InputError as error:
        return render_console_page(request, "playground", study, validation_errors=str(error).splitlines())
    query_steps_by_label = {
        f"{step.id}, in the condition {condition_id}": (document, step)
        for condition_id, document in draft.conditions.items()
        for step in document.iter_steps()
        if isinstance(step, QueryStep) and not step.skip
    }
    form = PlaygroundForm(request, bound="query" in request.GET)
    form.set_choices("settings", [(label, label) for label in query_steps_by_label])
    context: dict[str, Any] = {}
    if form.is_valid():
        document, step = query_steps_by_label[form.cleaned_data["settings"]]
        collection = next(
            version for version in collections if version.collection.name == document.collection
        )
        with form.capture_input_errors():
            if algorithm_name := form.cleaned_data["algorithm"]:
                step = step.model_copy(update={"algorithm": algorithm_name, "parameters": {}})
            context = _run_playground_search(document, step, collection, form.cleaned_data["query"])
    return render_console_page(request, "playground", study, form=form, **context)


def _run_playground_search(
    study_document: StudyDocument[Step], step: QueryStep, collection: CollectionVersion, query: str
) -> dict[str, Any]:
    """Search and cluster as `step` does, without storing anything. Return the template context."""
    execution = step.execute_search(study_document, get_searcher(collection), query)
    clusters = execution.clustering["clusters"]
    search_results = execution.search_results
    result_rows = []
    potential = None
    if search_results:
        documents = search_results.results.documents
        snippets = search_results.build_snippets()
        for document, score, snippet in zip(documents, search_results.scores, snippets, strict=True):
            cluster_numbers = [
                number for number, cluster in enumerate(clusters, 1) if document.id in cluster["documents"]
            ]
            result_rows.append((document, score, snippet, cluster_numbers))
        potential = compute_serialised_clustering_potential(search_results.results, execution.clustering)
    return {
        "execution": execution,
        "study_document": study_document,
        "results": result_rows,
        "clusters": clusters,
        "potential": potential,
        "min_results": step.min_results,
    }


@requires_role(Study, write_role=Role.VIEWER)
def preview(request: HttpRequest, study: Study) -> HttpResponse:
    user = get_request_user(request)
    try:
        draft, _ = studies.validate_draft(study, user)
    except InputError as error:
        return render_console_page(request, "preview", study, validation_errors=str(error).splitlines())
    cells_by_label = _get_cells_by_label(draft)
    step_choices = [(step.id, f"{step.id}: {step.title}") for step in draft.base.iter_steps()]
    form = PreviewForm(request)
    form.set_choices("cell", [(label, label) for label in cells_by_label])
    form.set_choices("step", step_choices)
    if form.is_valid():
        cell = cells_by_label[form.cleaned_data["cell"]]
        with form.capture_input_errors():
            version = studies.create_preview_version(study, user)
            participant = start_preview(version, cell, form.cleaned_data["step"], form.cleaned_data["query"])
            return redirect("participant", participant.token)
    return render_console_page(request, "preview", study, form=form)


def _get_cells_by_label(resolved_document: ResolvedStudyDocument) -> dict[str, DesignCell]:
    cells = list_design_cells(resolved_document.conditions)
    if len(cells) == len(resolved_document.conditions):  # No order or rotation is counterbalanced.
        return {cell.condition: cell for cell in cells}
    return {f"{cell.condition}, order {cell.order}, rotation {cell.rotation}": cell for cell in cells}
