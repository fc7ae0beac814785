"""The console's home page, study creation, and the JSON Schema of the study document."""

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect

from study.definition.presets import DEFAULT_PRESET, PRESET_NAMES
from study.models import Collection, Role, Study, Upload
from study.services import studies
from study.services.config_editor import get_study_json_schema
from study.services.permissions import filter_accessible, require_role
from study.versions.snapshots import load_study_document
from study.views.console.base import ConsoleForm, get_request_user, render_console_page, require_sign_in

_COPY_PREFIX = "copy:"  # It distinguishes a study's slug from a preset's name in the `start` field.


@require_sign_in
def home(request: HttpRequest) -> HttpResponse:
    user = get_request_user(request)
    titled_studies = [
        (study, load_study_document(study.current).base.title if study.current else study.slug)
        for study in filter_accessible(Study, user).select_related("current").order_by("-pk")
    ]
    collections = (
        filter_accessible(Collection, user)
        .exclude(current=None)
        .select_related("current")
        .defer("current__text_settings")
        .order_by("name")
    )
    uploads = Upload.objects.filter(user=user).exclude(status=Upload.Status.DONE)
    return render_console_page(
        request, "home", studies=titled_studies, collections=collections, uploads=uploads
    )


class NewStudyForm(ConsoleForm):
    slug = forms.CharField(
        label="Name", help_text="It becomes part of the link. Use letters, digits and hyphens."
    )
    start = forms.ChoiceField(label="Start from", initial=DEFAULT_PRESET)
    collection = forms.ChoiceField(
        label="Collection", help_text="The collection that participants search. A copy keeps the original's."
    )


@require_sign_in
def new_study(request: HttpRequest) -> HttpResponse:
    user = get_request_user(request)
    collections = filter_accessible(Collection, user).exclude(current=None).order_by("-pk")
    collection_names = list(collections.values_list("name", flat=True))
    study_slugs = filter_accessible(Study, user).order_by("slug").values_list("slug", flat=True)
    preset_choices = [(name, f"The template {name}") for name in PRESET_NAMES]
    copy_choices = [(_COPY_PREFIX + slug, f"A copy of {slug}") for slug in study_slugs]

    form = NewStudyForm(request, initial=request.GET.dict())
    form.set_choices("start", preset_choices + copy_choices)
    form.set_choices("collection", [(name, name) for name in collection_names])
    if form.is_valid():
        original = form.cleaned_data["start"]
        collection_name = form.cleaned_data["collection"]
        with form.capture_input_errors():
            if original not in PRESET_NAMES:
                original = require_role(Study, user, Role.VIEWER, slug=original.removeprefix(_COPY_PREFIX))
                collection_name = studies.get_draft_source(original).data.get("collection", collection_name)
            study = studies.create_study_from_original(
                user, form.cleaned_data["slug"], original, collection_name
            )
            return redirect("console:edit", study.slug)
    return render_console_page(request, "new_study", form=form, has_collections=bool(collection_names))


def study_schema(request: HttpRequest) -> HttpResponse:
    """Serve the schema, which has no user data, without authentication: a text editor cannot sign in."""
    return JsonResponse(get_study_json_schema())
