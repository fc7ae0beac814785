"""Collection pages: upload, import preview, sample documents, and topics with their qrels."""

from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from clusterstudy.common.errors import InputError
from search.formats.field_mapping import DEFAULT_FIELD_ALIASES
from search.text import GoSeeList, TextSettings
from search.text.languages import ENGLISH, LANGUAGES
from study.collections.importer import ImportOptions
from study.definition.yaml_loader import YamlSource
from study.models import Collection, Upload
from study.services import uploads
from study.services.topics import import_uploaded_topics
from study.views.console.base import (
    ConsoleForm,
    get_request_user,
    render_console_page,
    require_sign_in,
    requires_role,
)

_MAX_LISTED_DOCUMENTS = 5
_MAX_LISTED_TOPICS = 300


class _MultipleFileInput(forms.FileInput):
    allow_multiple_selected = True


class UploadForm(ConsoleForm):
    name = forms.CharField(
        help_text="Letters, digits and hyphens. Reusing the name of your collection creates a new version."
    )
    files = forms.Field(
        widget=_MultipleFileInput,
        help_text="CSV, Excel, RIS, BibTeX, PubMed, Web of Science, JSON and more, up to 2 GB in all.",
    )  # type: ignore[assignment]


class ImportOptionsForm(ConsoleForm):
    language = forms.ChoiceField(choices=[(name, name.capitalize()) for name in LANGUAGES], initial=ENGLISH)
    stemming = forms.ChoiceField(choices=[(name, name.capitalize()) for name in ("weak", "strong", "none")])
    engine = forms.ChoiceField(required=False, choices=[("", "Embedded"), ("opensearch", "OpenSearch")])
    go_see = forms.CharField(
        label="More stop words, synonyms and phrases",
        required=False,
        widget=forms.Textarea({"rows": 3, "placeholder": "stop_words: [copyright, elsevier]"}),
    )
    sheet = forms.CharField(label="Sheet of a workbook", required=False)

    def __init__(self, request: HttpRequest, **options: Any) -> None:
        super().__init__(request, **options)
        for field_name in DEFAULT_FIELD_ALIASES:
            self.fields[field_name] = forms.CharField(label=f"Column for the {field_name}", required=False)
        if not settings.OPENSEARCH_URL:
            del self.fields["engine"]

    def get_import_options(self) -> ImportOptions:
        if not self.is_valid():
            return ImportOptions()
        data = self.cleaned_data
        text_settings = TextSettings(language=data["language"], stemming=data["stemming"])
        if data["go_see"]:
            go_see_list = YamlSource(data["go_see"], "The list of words").validate_as(GoSeeList)
            text_settings = text_settings.extend_go_see(go_see_list)
        columns = {field_name: data[field_name] for field_name in DEFAULT_FIELD_ALIASES if data[field_name]}
        return ImportOptions(
            text=text_settings, columns=columns, sheet=data["sheet"], engine=data.get("engine") or None
        )


@require_sign_in
def new_upload(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request)
    if form.is_valid():
        with form.capture_input_errors():
            user = get_request_user(request)
            upload = uploads.create_upload(user, form.cleaned_data["name"], form.cleaned_data["files"])
            return redirect("console:upload", upload.pk)
    return render_console_page(request, "new_upload", form=form)


@require_sign_in
def upload_detail(request: HttpRequest, key: UUID) -> HttpResponse:
    upload = get_object_or_404(Upload, pk=key, user=get_request_user(request))
    form = ImportOptionsForm(request)
    context: dict[str, Any] = {
        "upload": upload,
        "report": upload.report,
        "max_preview_records": uploads.MAX_PREVIEW_RECORDS,
    }
    if upload.status == Upload.Status.WAITING:
        try:
            options = form.get_import_options()
            context["documents"], context["report"] = uploads.preview_import(upload, options)
            if form.is_valid() and request.POST.get("action") == "import":
                uploads.start_import(upload, options)
                return redirect("console:upload", key)
        except InputError as error:
            context["error_message"] = str(error)
    return render_console_page(request, "upload", form=form, **context)


class TopicsForm(ConsoleForm):
    topics = forms.FileField(help_text="TREC, SMART, JSON Lines or a table. They replace the current topics.")
    judgements = forms.FileField(
        label="Qrels", required=False, help_text="Optional relevance judgements: TREC, SMART or a table."
    )


@requires_role(Collection)
def collection_detail(request: HttpRequest, collection: Collection) -> HttpResponse:
    form = TopicsForm(request)
    if form.is_valid():
        with form.capture_input_errors():
            notes = import_uploaded_topics(
                collection,
                get_request_user(request),
                form.cleaned_data["topics"],
                form.cleaned_data["judgements"],
            )
            for note in notes:
                messages.info(request, note)
            return redirect("console:collection", collection.name)
    documents = []
    if collection.current:
        stored_documents = collection.current.documents.exclude(number=None).order_by("number")
        documents = [document.as_document() for document in stored_documents[:_MAX_LISTED_DOCUMENTS]]
    topics = collection.topics.defer("grades").order_by("pk")[:_MAX_LISTED_TOPICS]
    return render_console_page(
        request, "collection", collection, form=form, documents=documents, topics=topics
    )
